// The contact sheet, and the pictures that it shares with the details.

const percent = (share) => `${share * 100}%`;

function mark(className, [left, top, width, height]) {
  const made = element("i", { className });
  Object.assign(made.style, { left: percent(left), top: percent(top) });
  if (width !== undefined) Object.assign(made.style, { width: percent(width), height: percent(height) });
  return made;
}

function picture(className, index, ...marks) {
  const made = element("div", { className: `picture ${className}` }, ...marks);
  if (index !== undefined) made.prepend(element("img", { src: `data:image/jpeg;base64,${pictures[index]}`, alt: "" }));
  return made;
}

const cropOf = (track) => picture("crop", track.crop, mark("box", track.inCrop));
const stripOf = (track) => picture("strip", track.strip, ...track.inPanels.map((at) => element("span", {}, mark("ring", at))));

function frameShaped(made) {
  made.style.aspectRatio = data.size.join("/");
  return made;
}

function fillCard(card, track) {
  const [crop, [left, top, width, height]] = [cropOf(track), track.inFrame];
  const place = frameShaped(element("span", { className: "place" }, mark("", [left + width / 2, top + height / 2])));
  crop.append(element("span", { className: "rank" }, String(track.rank)), place);
  const texts = [startText(track), `${durationText(track)} · ${distanceText(track)}`, speedText(track)];
  const caption = element("div", { className: "caption" }, element("b", {}, `Track ${track.id}`));
  caption.append(...texts.map((text) => element("span", {}, text)));
  card.append(crop, stripOf(track), caption);
}

function setUpSheet() {
  const [sheet, cards, tracks] = [byId("sheet"), new Map(), new Map()];
  let tabStop = null;

  // Only the cards near the screen have content, so that thousands of them stay quick.
  const watcher = new IntersectionObserver(
    (changes) => {
      for (const { target, isIntersecting } of changes) {
        if (!isIntersecting) target.replaceChildren();
        else if (!target.firstChild) fillCard(target, tracks.get(target));
      }
    },
    { rootMargin: "800px" },
  );

  for (const track of data.tracks) {
    const card = element("div", { className: "card", tabIndex: -1 });
    card.setAttribute("role", "option");
    card.setAttribute("aria-selected", "false");
    card.setAttribute("aria-label", `Track ${track.id}, rank ${track.rank}, ${startText(track)}, ${durationText(track)}`);
    card.dataset.id = track.id;
    cards.set(track, card);
    tracks.set(card, track);
    watcher.observe(card);
  }

  function markChosen() {
    tabStop?.setAttribute("tabindex", "-1");
    tabStop?.setAttribute("aria-selected", "false");
    tabStop = cards.get(store.chosen ?? store.shown[0]);
    tabStop?.setAttribute("tabindex", "0");
    tabStop?.setAttribute("aria-selected", String(store.chosen !== null));
  }

  store.on("shown", () => {
    const shown = document.createDocumentFragment();
    for (const track of store.shown) shown.append(cards.get(track));
    sheet.replaceChildren(shown);
    byId("empty").hidden = store.shown.length > 0;
    markChosen();
  });
  store.on("chosen", (reveal) => {
    markChosen();
    if (!store.chosen) return;
    if (sheet.contains(document.activeElement)) tabStop.focus({ preventScroll: true });
    if (reveal) tabStop.scrollIntoView({ block: "nearest" });
  });
  sheet.addEventListener("click", (event) => {
    const card = event.target.closest(".card");
    if (card) store.choose(tracks.get(card), true);
  });
  sheet.addEventListener("keydown", (event) => {
    const row = getComputedStyle(sheet).gridTemplateColumns.split(" ").length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -row, ArrowDown: row, PageUp: -3 * row, PageDown: 3 * row };
    const places = { ...steps, Home: -Infinity, End: Infinity, Enter: 0, " ": 0 }[event.key];
    if (places === undefined || event.altKey) return;
    event.preventDefault();
    store.step(places);
  });
}
