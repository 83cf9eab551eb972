// The flight's data, and how its values are written. These scripts are joined into one, in the order of page.py.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const pictures = byId("pictures").textContent.split(" ");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const amount = (value) => value.toFixed(value < 10 ? 1 : 0);

function clock(seconds, digits = 0) {
  const rounded = Number(Math.abs(seconds).toFixed(digits));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  return (seconds < 0 ? "-" : "") + (hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`);
}

// A moment is in seconds from the first frame. It is shown as a player shows it or, with no time, as a frame's number.
const axis = data.timed
  ? { origin: data.dated ? 0 : data.firstStamp, perSecond: 1 }
  : { origin: data.frames[0], perSecond: (data.frames[1] - data.frames[0] + 1) / data.duration };
const toAxis = (moment) => axis.origin + moment * axis.perSecond;
const fromAxis = (value) => (value - axis.origin) / axis.perSecond;
const axisText = (value, digits) => (data.timed ? clock(value, digits) : String(Math.round(value)));

const startText = (track) => (data.timed ? clock(toAxis(track.span[0]), 1) : `frame ${track.first_frame}`);
const duration = (track) => (data.timed ? track.span[1] - track.span[0] : track.last_frame - track.first_frame + 1);
const durationText = (track) => (data.timed ? `${amount(duration(track))} s` : plural(duration(track), "frame"));

function measure(inMetres, metreUnit, inPixels, pixelUnit) {
  if (inMetres !== undefined) return `${amount(inMetres)} ${metreUnit}`;
  return inPixels === undefined ? "" : `${amount(inPixels)} ${pixelUnit}`;
}
const distanceText = (track) => measure(track.distance_m, "m", track.distance_px, "px");
const speedText = (track) => measure(track.speed_mps, "m/s", track.speed_px, "px/s");

function sizeText(track) {
  if (track.width_m !== undefined) return `${amount(track.width_m)} × ${amount(track.height_m)} m`;
  return `${Math.round(track.width_px)} × ${Math.round(track.height_px)} px`;
}

// Each is a label, and text that other programs accept.
function timeFields(track) {
  if (!data.timed) return [["First frame", String(track.first_frame)]];
  const fields = [["First seen", startText(track)]];
  if (data.dated) fields.push(["UTC", new Date(track.first_time * 1000).toISOString()]);
  return fields;
}

function placeField(track) {
  if (track.lat !== undefined) return ["Last lat, lon", `${track.lat.toFixed(6)}, ${track.lon.toFixed(6)}`];
  if (track.x !== undefined) return ["Last x, y (m)", `${track.x.toFixed(1)}, ${track.y.toFixed(1)}`];
  const [left, top, width, height] = track.inFrame;
  return ["Pixel x, y", `${Math.round((left + width / 2) * data.size[0])}, ${Math.round((top + height / 2) * data.size[1])}`];
}

const BLIND_CAUSES = {
  WARMING_UP: "warming up",
  CAMERA_MOTION_LOST: "the camera's motion was lost",
  FROZEN: "the picture was frozen",
  NO_FRAMES: "no frames",
};

function blindText([start, end, firstFrame, lastFrame, cause]) {
  const when = data.timed ? `${clock(toAxis(start), 1)} to ${clock(toAxis(end), 1)}` : `Frames ${firstFrame} to ${lastFrame}`;
  return `${when}: ${BLIND_CAUSES[cause] ?? cause}`;
}
