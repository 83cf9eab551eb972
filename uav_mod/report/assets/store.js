// What every view shows: the tracks that pass the filters, and the one that is chosen.

const store = {
  shown: data.tracks,
  chosen: null,
  period: [-Infinity, Infinity],
  listeners: { shown: [], chosen: [] },

  on(change, listener) {
    this.listeners[change].push(listener);
  },
  show(tracks, period) {
    Object.assign(this, { shown: tracks, period });
    this.listeners.shown.forEach((listener) => listener());
    if (this.chosen && !tracks.includes(this.chosen)) this.choose(null);
  },
  // With `reveal`, the views move so that the track can be seen.
  choose(track, reveal = false) {
    this.chosen = track ?? null;
    this.listeners.chosen.forEach((listener) => listener(reveal));
  },
  step(places) {
    const place = this.shown.indexOf(this.chosen);
    this.choose(this.shown[place < 0 ? 0 : clamp(place + places, 0, this.shown.length - 1)], true);
  },
};
