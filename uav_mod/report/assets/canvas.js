// What the timeline and the plan view share.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const DRAG_PX = 4;

// Returns a function that asks for a repaint. `paint` works in CSS pixels.
function painter(canvas, paint) {
  let asked = false;
  function repaint() {
    asked = false;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: `11px ${getComputedStyle(canvas).fontFamily}`, lineJoin: "round", lineCap: "round" });
    paint(pen, width, height);
  }
  function ask() {
    if (!asked) requestAnimationFrame(repaint);
    asked = true;
  }
  new ResizeObserver(ask).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", ask);
  store.on("shown", ask);
  store.on("chosen", ask);
  return ask;
}

// Points are [x, y]. `drag` gets the first point, the one before, and the latest.
function watchPointer(canvas, { click, drag, hover = () => {} }) {
  let press = null;
  const pointOf = (event) => [event.offsetX, event.offsetY];
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    press = { first: pointOf(event), last: pointOf(event), dragged: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    const point = pointOf(event);
    if (!press) return hover(point);
    press.dragged ||= Math.hypot(point[0] - press.first[0], point[1] - press.first[1]) > DRAG_PX;
    if (!press.dragged) return;
    drag(press.first, press.last, point);
    press.last = point;
  });
  canvas.addEventListener("pointerup", (event) => {
    if (press && !press.dragged) click(pointOf(event));
    press = null;
  });
  canvas.addEventListener("pointercancel", () => (press = null));
  canvas.addEventListener("pointerleave", () => hover(null));
}

// The least 1, 2 or 5 times a power of ten that is at least `value`.
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= value);
}

function leastBy(items, cost, limit = Infinity) {
  let best = null;
  for (const item of items) {
    const value = cost(item);
    if (value < limit) [best, limit] = [item, value];
  }
  return best;
}
