// The embedding map, on a canvas. Drag to move, scroll to zoom, and click a point to open it.

import { colourGroups, colourOf, keyOf, nameOf, tint } from "./cards.js";
import { $, counted, element, fill } from "./elements.js";
import { ask, latestOnly } from "./server.js";

const MARGIN = 16, REACH = 14;
const canvas = $("#map canvas"), pen = canvas.getContext("2d"), charts = new Map(), askLatest = latestOnly();
let points = [], marks = [], lit = null, zoom = 1, shift = [0, 0], dragged = 0;

/** Mark the cards `chosen`, and with lines to them from `center`, if there is one. */
export async function showMap(type, center, chosen) {
  if (!charts.has(type)) charts.set(type, ask("map", { type }));
  const chart = await charts.get(type).catch((error) => { charts.delete(type); throw error; });
  const cards = [center, ...chosen].filter((card) => card?.type === type);
  const places = cards.length ? await askLatest("places", [["type", type], ...cards.map((card) => ["id", card.id])]) : [];
  points = chart.cards.map((card, place) => ({ card, at: chart.points[place] }));
  const own = (card) => points.find((point) => point.card.id === card.id)?.at;
  marks = cards.map((card, place) => ({ card, at: own(card) ?? places[place], isCenter: card === center }));
  const sample = chart.among > points.length ? `${points.length.toLocaleString("en")} of ` : "";
  $("#sample").textContent = sample + counted(Math.max(chart.among, points.length), type);
  const groups = [...Map.groupBy(chart.cards.filter((card) => card.group), (card) => card.group)];
  const coloured = colourGroups(groups.sort((a, b) => b[1].length - a[1].length).map(([group]) => group));
  fill($("#legend"), coloured.map((group) => element("span", tint(group), group)));
  draw();
}

export function light(key) {
  lit = key;
  draw();
}

function onScreen([x, y]) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => side - 2 * MARGIN);
  return [(MARGIN + x * width) * zoom + shift[0], (MARGIN + y * height) * zoom + shift[1]];
}

function dot({ card, at }, radius, ring) {
  pen.beginPath();
  pen.arc(...onScreen(at), radius, 0, 2 * Math.PI);
  pen.fillStyle = colourOf(card.group);
  pen.fill();
  if (ring) pen.stroke();
}

function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const room = Math.sqrt((canvas.clientWidth * canvas.clientHeight * zoom) / points.length);
  const radius = Math.min(Math.max(room / 5.5, 1.5), 7), center = marks.find((mark) => mark.isCenter);
  pen.globalAlpha = marks.length ? 0.6 : 0.85;
  for (const point of points) dot(point, radius);
  pen.strokeStyle = getComputedStyle(canvas).color;
  pen.globalAlpha = 0.25;
  for (const mark of center ? marks : []) {
    pen.beginPath();
    pen.moveTo(...onScreen(center.at));
    pen.lineTo(...onScreen(mark.at));
    pen.stroke();
  }
  pen.globalAlpha = 1;
  for (const mark of marks) dot(mark, radius + 1.2, true);
  pen.lineWidth = 2;
  for (const point of [center, lit && [...marks, ...points].find(({ card }) => keyOf(card) === lit)]) {
    if (point) dot(point, radius + 4, true);
  }
}

function under({ offsetX, offsetY }) {
  const distance = ({ at }) => Math.hypot(...onScreen(at).map((value, axis) => value - [offsetX, offsetY][axis]));
  return [...marks, ...points].filter((point) => distance(point) < REACH).sort((a, b) => distance(a) - distance(b))[0];
}

function move(by) {
  const sides = [canvas.clientWidth, canvas.clientHeight];
  shift = shift.map((value, axis) => Math.min(0, Math.max(value + by[axis], sides[axis] * (1 - zoom))));
}

canvas.onpointerdown = () => { dragged = 0; };
canvas.onpointermove = (event) => {
  if (event.buttons) {
    dragged += Math.hypot(event.movementX, event.movementY);
    move([event.movementX, event.movementY]);
  }
  const point = under(event), tip = $("#tip");
  tip.hidden = !point;
  canvas.style.cursor = point ? "pointer" : "grab";
  if (point) {
    const [x, y] = onScreen(point.at);
    Object.assign(fill(tip, nameOf(point.card)).style, { left: `${x}px`, top: `${y}px` });
  }
  light(point && keyOf(point.card));
};
canvas.onpointerleave = () => { $("#tip").hidden = true; light(null); };
canvas.onclick = (event) => { if (dragged < 4 && under(event)) location.hash = keyOf(under(event).card); };
canvas.onwheel = (event) => {
  const before = zoom;
  zoom = Math.min(Math.max(zoom * Math.exp(-event.deltaY / 400), 1), 40);
  if (zoom !== before) event.preventDefault();
  move([event.offsetX, event.offsetY].map((value, axis) => (value - shift[axis]) * (1 - zoom / before)));
  draw();
};
new ResizeObserver(draw).observe(canvas);
