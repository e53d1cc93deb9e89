// A node in the middle of its neighbours. The heavier a neighbour, the thicker its line and the larger its dot.

import { keyOf, nameOf, tint } from "./cards.js";
import { element } from "./elements.js";

const WIDTH = 480, HEIGHT = 330, LONGEST = 21;

const shortened = (text) => ([...text].length > LONGEST ? `${[...text].slice(0, LONGEST - 1).join("")}…` : text);

export function neighborhood(center, neighbors) {
  const rows = Math.ceil(neighbors.length / 2), most = neighbors[0].value;
  const spoke = (card, place) => {
    const side = place % 2 ? -1 : 1, share = card.value / most;
    const height = rows > 1 ? (2 * Math.floor(place / 2)) / (rows - 1) - 1 : 0;
    const x = side * (30 + 62 * Math.sqrt(1 - 0.92 * height ** 2)), y = height * Math.min(HEIGHT / 2 - 24, 28 * rows);
    const radius = 4 + 8 * Math.sqrt(share), beside = { x: x + side * (radius + 6), "text-anchor": side > 0 ? "start" : "end" };
    const open = () => { location.hash = keyOf(card); };
    return element("g.spoke", { ...tint(card.group), "data-key": keyOf(card), onclick: open },
      element("title", {}, nameOf(card)),
      element("line", { x2: x, y2: y, "stroke-width": 0.6 + 5 * share ** 2 }),
      element("circle", { cx: x, cy: y, r: radius }),
      element("text", { ...beside, y: y - 1 }, shortened(nameOf(card))),
      element("text.weight", { ...beside, y: y + 12 }, `${(100 * card.value).toFixed(1)}%`));
  };
  return element("svg.neighborhood", { viewBox: `${-WIDTH / 2} ${-HEIGHT / 2} ${WIDTH} ${HEIGHT}`, role: "img" },
    neighbors.map(spoke), element("circle.center", { ...tint(center.group), r: 17 }));
}
