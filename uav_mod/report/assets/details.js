// The chosen track, with its time and its place to copy.

function setUpDetails() {
  const TOAST_MS = 2000;
  let toastTimer;

  async function copy([, text]) {
    let message = `Copied ${text}`;
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // A page served over plain HTTP has no navigator.clipboard.
      document.addEventListener("copy", (event) => (event.clipboardData.setData("text/plain", text), event.preventDefault()), { once: true });
      if (!document.execCommand("copy")) message = "This browser does not allow copying: select the text instead";
    }
    byId("toast").textContent = message;
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => (byId("toast").textContent = ""), TOAST_MS);
  }

  function figure(content, caption, aspect = 1) {
    const made = element("figure", {}, content, element("figcaption", {}, caption));
    made.style.flexGrow = aspect;
    return made;
  }

  function showPictures(track) {
    const overview = frameShaped(picture("overview", track.overview, mark("box", track.inFrame)));
    const motion = data.timed ? `The same ground over ${track.stripSeconds.toFixed(1)} s` : "The same ground over time";
    byId("details-pictures").replaceChildren(
      figure(cropOf(track), `Frame ${track.shotFrame}`, 4 / 3),
      figure(overview, "Its place in that frame", data.size[0] / data.size[1]),
      figure(stripOf(track), motion),
    );
  }

  function showFacts(track) {
    const facts = [
      ["Duration", durationText(track)],
      ["Distance", distanceText(track)],
      ["Mean speed", speedText(track) || "–"],
      ["Size", sizeText(track)],
      ["Score", track.score.toFixed(2)],
      ["Frames", `${track.first_frame}–${track.last_frame}`],
    ];
    if (track.ids.includes(" ")) facts.push(["Joined from the detector's ids", track.ids.replaceAll(" ", ", "), "wide"]);
    const item = ([name, text, className = ""]) => element("div", { className }, element("dt", {}, name), element("dd", {}, text));
    byId("facts").replaceChildren(...facts.map(item));
  }

  function copyableRow(field) {
    const button = element("button", { type: "button", onclick: () => copy(field) }, "Copy");
    button.setAttribute("aria-label", `Copy ${field[0]}`);
    return element("div", {}, element("dt", {}, field[0]), element("dd", { className: "value" }, field[1]), element("dd", {}, button));
  }

  store.on("chosen", () => {
    const track = store.chosen;
    byId("details").hidden = !track;
    if (!track) return;
    byId("details-title").textContent = `Track ${track.id}`;
    byId("details-rank").textContent = `Rank ${track.rank} of ${data.tracks.length.toLocaleString("en")}`;
    showPictures(track);
    showFacts(track);
    byId("copyable").replaceChildren(...[...timeFields(track), placeField(track)].map(copyableRow));
  });

  byId("previous").onclick = () => store.step(-1);
  byId("next").onclick = () => store.step(1);
  byId("close").onclick = () => store.choose(null);
  document.addEventListener("keydown", (event) => {
    if (!store.chosen || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    const key = event.key.toLowerCase();
    if (key === "t") copy(timeFields(store.chosen)[0]);
    if (key === "c") copy(placeField(store.chosen));
    if (key === "escape") store.choose(null);
  });
}
