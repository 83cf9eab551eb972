// Which tracks are shown, and in what order. Returns a function that sets the filter on time.

function setUpFilters() {
  const [form, order] = [byId("filters"), byId("order")];
  const SLIDER_STEPS = 100;
  const quantities = [
    { name: "Duration", unit: data.timed ? "s" : "frames", of: duration },
    { name: "Distance", unit: data.metres ? "m" : "px", of: (track) => track[data.metres ? "distance_m" : "distance_px"] },
    { name: "Speed", unit: data.metres ? "m/s" : "px/s", of: (track) => track[data.metres ? "speed_mps" : "speed_px"] },
    { name: "Score", unit: "0 to 1", of: (track) => track.score },
  ].filter(({ name }) => data.timed || name !== "Speed");

  // A number, or minutes:seconds. A limit that is empty or not understood lets everything pass.
  function limit(input, otherwise) {
    const text = input.value.trim().replace(",", ".");
    const value = text.split(":").reduce((total, part) => total * 60 + Number(part), 0);
    input.setAttribute("aria-invalid", String(Number.isNaN(value)));
    return text && !Number.isNaN(value) ? value : otherwise;
  }

  function addLimits(name, unit) {
    const [least, most] = ["min", "max"].map((end) => {
      const input = element("input", { type: "text", name: `${end}-${name.toLowerCase()}`, placeholder: end });
      input.setAttribute("aria-label", `${end}imum ${name.toLowerCase()} (${unit})`);
      return input;
    });
    const legend = element("legend", {}, `${name} `, element("span", {}, unit));
    form.append(element("fieldset", {}, legend, least, "–", most));
    return { least, most, range: () => [limit(least, -Infinity), limit(most, Infinity)] };
  }

  // The slider goes through the tracks' own values, so that every part of its way removes some.
  function addSlider({ name, of }, least) {
    const values = data.tracks.map(of).filter(Number.isFinite).sort((a, b) => a - b);
    const slider = element("input", { type: "range", max: SLIDER_STEPS, defaultValue: 0, tabIndex: -1, disabled: !values.length });
    slider.setAttribute("aria-label", `minimum ${name.toLowerCase()}`);
    slider.oninput = () => {
      const value = values[Math.floor((slider.value / SLIDER_STEPS) * (values.length - 1))];
      least.value = slider.valueAsNumber ? Math.floor(value * 100) / 100 : "";
    };
    least.oninput = () => {
      const lowest = limit(least, -Infinity);
      slider.value = (values.filter((value) => value < lowest).length / values.length) * SLIDER_STEPS;
    };
    least.parentNode.append(slider);
  }

  for (const quantity of quantities) {
    Object.assign(quantity, addLimits(quantity.name, quantity.unit));
    addSlider(quantity, quantity.least);
  }
  const time = data.timed ? addLimits("Time", "min:s") : addLimits("Frame", "number");
  [time.least.placeholder, time.most.placeholder] = ["from", "to"];

  const keys = { Rank: (track) => track.rank, Time: (track) => track.span[0] };
  for (const { name, of } of quantities) keys[name] = (track) => -(of(track) ?? -1);
  order.append(...Object.keys(keys).map((name) => element("option", {}, name)));

  function apply() {
    const [from, to] = time.range().map(fromAxis);
    let tracks = data.tracks.filter(({ span }) => span[1] >= from && span[0] <= to);
    for (const { of, range } of quantities) {
      const [least, most] = range();
      tracks = tracks.filter((track) => !(of(track) < least || of(track) > most)); // An unknown value passes.
    }
    const [key, all] = [keys[order.value], plural(data.tracks.length, "track")];
    store.show(tracks.sort((a, b) => key(a) - key(b)), [from, to]);
    byId("count").textContent = tracks.length < data.tracks.length ? `${tracks.length.toLocaleString("en")} of ${all}` : all;
    byId("reset").hidden = ![...form.elements].some((input) => input.type === "text" && input.value);
  }

  form.oninput = order.onchange = apply;
  form.onsubmit = (event) => event.preventDefault();
  form.onreset = () => setTimeout(apply); // The fields are emptied only after the event.
  apply();

  return (from, to) => {
    [time.least.value, time.most.value] = [axisText(from, 1), axisText(to, 1)];
    apply();
  };
}
