// How many tracks are in view over the flight, and where the detector was blind.

function setUpTimeline(filterByTime) {
  const [canvas, hint] = [byId("timeline"), byId("timeline-hint")];
  const usualHint = hint.textContent;
  const [AXIS_PX, LANE_PX, BAR_PX, TICK_GAP_PX] = [18, 9, 4, 80];
  const CLOCK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
  const xOf = (moment) => (moment / data.duration) * canvas.clientWidth;
  const momentAt = (x) => clamp(x / canvas.clientWidth, 0, 1) * data.duration;
  const extent = (start, end) => [Math.min(xOf(start), canvas.clientWidth - 3), Math.max(3, xOf(end) - xOf(start))];

  function countsOf(tracks, bars) {
    const counts = new Array(bars).fill(0);
    for (const { span } of tracks) {
      const [first, last] = span.map((moment) => Math.min(bars - 1, Math.floor((moment / data.duration) * bars)));
      for (let bar = first; bar <= last; bar++) counts[bar]++;
    }
    return counts;
  }

  function paintBars(pen, width, floor) {
    const bars = Math.max(1, Math.floor(width / BAR_PX));
    const all = countsOf(data.tracks, bars);
    const most = Math.max(1, ...all);
    for (const [counts, name, alpha] of [[all, "line", 1], [countsOf(store.shown, bars), "track", 0.6]]) {
      Object.assign(pen, { fillStyle: colour(name), globalAlpha: alpha });
      counts.forEach((count, bar) => pen.fillRect((bar * width) / bars, floor, BAR_PX - 1, (-count / most) * (floor - 6)));
    }
    pen.globalAlpha = 1;
  }

  function paintBlind(pen, width, floor) {
    pen.save();
    pen.beginPath();
    for (const [start, end] of data.blind) {
      const [x, length] = extent(start, end);
      pen.rect(x, 0, length, floor);
    }
    pen.clip();
    Object.assign(pen, { fillStyle: colour("blind"), strokeStyle: colour("blind"), globalAlpha: 0.16 });
    pen.fillRect(0, 0, width, floor);
    pen.globalAlpha = 0.8;
    pen.beginPath();
    for (let x = 0; x < width + floor; x += 6) {
      pen.moveTo(x, 0);
      pen.lineTo(x - floor, floor);
    }
    pen.stroke();
    pen.restore();
  }

  function paintAxis(pen, width, height) {
    const least = Math.max(1, (data.duration * axis.perSecond * TICK_GAP_PX) / width);
    const step = (data.timed && CLOCK_STEPS_S.find((each) => each >= least)) || roundStep(least);
    pen.fillStyle = colour("muted");
    for (let tick = Math.ceil(axis.origin / step) * step; xOf(fromAxis(tick)) < width - 36; tick += step) {
      pen.fillRect(xOf(fromAxis(tick)), height - AXIS_PX + 4, 1, 10);
      pen.fillText(axisText(tick), xOf(fromAxis(tick)) + 4, height - 4);
    }
  }

  function paintChosen(pen, floor) {
    const [x, length] = extent(...store.chosen.span);
    Object.assign(pen, { fillStyle: colour("chosen"), globalAlpha: 0.13 });
    pen.fillRect(x, 0, length, floor);
    pen.globalAlpha = 1;
    pen.fillRect(x, floor + 3, length, LANE_PX - 3);
    pen.fillRect(x, 0, 1.5, floor + 3);
  }

  painter(canvas, (pen, width, height) => {
    const floor = height - AXIS_PX - LANE_PX;
    const [from, to] = store.period.map((moment) => clamp(xOf(moment), 0, width));
    pen.fillStyle = colour("sunken");
    pen.fillRect(from, 0, Math.max(0, to - from), floor);
    paintBars(pen, width, floor);
    paintBlind(pen, width, floor);
    paintAxis(pen, width, height);
    if (store.chosen) paintChosen(pen, floor);
  });

  // Clicking again on one spot goes through the tracks that are in view there.
  function chooseAt(moment) {
    const wait = ({ span }) => Math.max(0, span[0] - moment, moment - span[1]);
    const inView = store.shown.filter((track) => xOf(wait(track)) < 2);
    store.choose(inView[(inView.indexOf(store.chosen) + 1) % inView.length] ?? leastBy(store.shown, wait), true);
  }

  function describe(moment) {
    const blind = data.blind.find(([start, end]) => xOf(start - moment) < 2 && xOf(moment - end) < 2);
    const count = store.shown.filter(({ span }) => span[0] <= moment && moment <= span[1]).length;
    return blind ? blindText(blind) : `${axisText(toAxis(moment), 1)}: ${plural(count, "track")} in view`;
  }

  watchPointer(canvas, {
    click: ([x]) => chooseAt(momentAt(x)),
    drag: ([first], _, [x]) => filterByTime(toAxis(momentAt(Math.min(first, x))), toAxis(momentAt(Math.max(first, x)))),
    hover: (point) => (hint.textContent = point ? describe(momentAt(point[0])) : usualHint),
  });

  const list = byId("blind");
  list.hidden = !data.blind.length;
  list.firstChild.textContent = `Blind ${data.blind.length === 1 ? "once" : `${data.blind.length} times`}: what moved then was not seen`;
  for (const stretch of data.blind) list.lastChild.append(element("li", {}, blindText(stretch)));
}
