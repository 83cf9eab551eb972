// The flight's path and the tracks, from above.

function setUpPlan() {
  const canvas = byId("plan");
  const [MARGIN_PX, REACH_PX, GRID_PX, KEY_STEP_PX, ZOOM_STEP, LEAST_SPAN] = [26, 16, 48, 40, 1.6, 10];
  const bounds = boundsOf([data.flight, ...data.tracks.map((track) => track.path)].flat());
  const home = () => ({ x: (bounds[0] + bounds[2]) / 2, y: (bounds[1] + bounds[3]) / 2, zoom: 1 });
  let view = home();

  function boundsOf(points) {
    const [x, y] = points[0] ?? [0, 0];
    const widen = (box, [x, y]) => [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y)];
    return points.reduce(widen, [x, y, x, y]);
  }

  function scale() {
    const across = (canvas.clientWidth - 2 * MARGIN_PX) / Math.max(LEAST_SPAN, bounds[2] - bounds[0]);
    const down = (canvas.clientHeight - 2 * MARGIN_PX) / Math.max(LEAST_SPAN, bounds[3] - bounds[1]);
    return Math.max(1e-12, view.zoom * Math.min(across, down));
  }

  function projection() {
    const [factor, left, top] = [scale(), canvas.clientWidth / 2, canvas.clientHeight / 2];
    return ([x, y]) => [left + (x - view.x) * factor, top - (y - view.y) * factor];
  }

  function paintLine(pen, points, name, width) {
    Object.assign(pen, { strokeStyle: colour(name), fillStyle: colour(name), lineWidth: width });
    pen.beginPath();
    for (const line of points) line.forEach((point, place) => (place ? pen.lineTo(...point) : pen.moveTo(...point)));
    pen.stroke();
  }

  function paintDot(pen, point, radius) {
    pen.beginPath();
    pen.arc(...point, radius, 0, 2 * Math.PI);
    pen.fill();
  }

  function paintGrid(pen, width, height, project) {
    const step = roundStep(GRID_PX / scale());
    const [stepPx, [originX, originY], lines] = [step * scale(), project([0, 0]), []];
    for (let x = originX % stepPx; x < width; x += stepPx) lines.push([[x, 0], [x, height]]);
    for (let y = originY % stepPx; y < height; y += stepPx) lines.push([[0, y], [width, y]]);
    paintLine(pen, lines, "line", 1);
    const y = height - 10;
    paintLine(pen, [[[10, y - 4], [10, y], [10 + stepPx, y], [10 + stepPx, y - 4]]], "muted", 1);
    pen.fillText(`${Number(step.toPrecision(1)).toLocaleString("en")} ${data.metres ? "m" : "px"}`, 16 + stepPx, y + 2);
    if (data.metres) pen.fillText(data.tracks.some((track) => "lat" in track) ? "↑ N" : "↑ y", width - 28, 18);
  }

  function paintChosen(pen, points) {
    paintLine(pen, [points], "panel", 6);
    paintLine(pen, [points], "chosen", 3);
    paintDot(pen, points.at(-1), 4.5);
    pen.globalAlpha = 0.22;
    paintDot(pen, points.at(-1), 12);
  }

  const repaint = painter(canvas, (pen, width, height) => {
    const project = projection();
    paintGrid(pen, width, height, project);
    const paths = store.shown.filter((track) => track.path.length).map((track) => track.path.map(project));
    const crowded = paths.length > 200;
    pen.globalAlpha = crowded ? 0.5 : 0.85;
    paintLine(pen, paths, "track", crowded ? 1 : 1.6);
    paths.forEach((points) => paintDot(pen, points.at(-1), crowded ? 1.2 : 2.6));
    pen.globalAlpha = 1;
    if (data.flight.length) {
      pen.setLineDash([4, 5]);
      paintLine(pen, [data.flight.map(project)], "muted", 1.5);
      pen.setLineDash([]);
      const [x, y] = project(data.flight[0]);
      paintDot(pen, [x, y], 3.5);
      pen.fillText("Start", x + 7, y + 13);
    }
    if (store.chosen?.path.length) paintChosen(pen, store.chosen.path.map(project));
  });

  function pan(right, down) {
    view.x += right / scale();
    view.y -= down / scale();
    repaint();
  }

  // The ground under the given offset from the centre stays in place.
  function zoom(factor, right = 0, down = 0) {
    pan(right, down);
    view.zoom = clamp(view.zoom * factor, 0.5, 2000);
    pan(-right, -down);
  }

  function distanceToSegment([x, y], [x0, y0], [x1, y1]) {
    const along = clamp(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2) || 0, 0, 1);
    return Math.hypot(x0 + along * (x1 - x0) - x, y0 + along * (y1 - y0) - y);
  }

  function chooseAt(point) {
    const project = projection();
    const distance = ({ path }) =>
      Math.min(...path.map((end, place) => distanceToSegment(point, project(path[place - 1] ?? end), project(end))));
    const nearest = leastBy(store.shown, distance, REACH_PX);
    if (nearest) store.choose(nearest, true);
  }

  store.on("chosen", () => {
    const end = store.chosen?.path.at(-1);
    if (!end) return;
    const [x, y] = projection()(end);
    if (x < 0 || y < 0 || x > canvas.clientWidth || y > canvas.clientHeight) [view.x, view.y] = end;
  });
  watchPointer(canvas, { click: chooseAt, drag: (_, before, now) => pan(before[0] - now[0], before[1] - now[1]) });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && document.activeElement !== canvas) return; // Until it is clicked, the page scrolls.
    event.preventDefault();
    const [right, down] = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
    zoom(ZOOM_STEP ** (-Math.sign(event.deltaY) / 2), right, down);
  });
  canvas.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!way) return;
    event.preventDefault();
    pan(way[0] * KEY_STEP_PX, way[1] * KEY_STEP_PX);
  });
  byId("zoom-in").onclick = () => zoom(ZOOM_STEP);
  byId("zoom-out").onclick = () => zoom(1 / ZOOM_STEP);
  byId("zoom-fit").onclick = () => {
    view = home();
    repaint();
  };
}
