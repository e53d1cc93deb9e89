// The search box, and the list that drops from it.

import { row } from "./cards.js";
import { $, element, fill } from "./elements.js";
import { about, latestOnly } from "./server.js";

const box = $("#words"), found = $("#found"), askLatest = latestOnly();
let pause;

async function search() {
  const columns = (await askLatest("search", { words: box.value })).filter(({ cards }) => cards.length);
  const part = ({ name, cards }) => [element("h3", {}, `${name}s`), element("ul", {}, cards.slice(0, 6).map((card) => row(card)))];
  fill(found, columns.length ? columns.map(part) : element("p.empty", {}, "Nothing matches."));
  found.hidden = !$("search").contains(document.activeElement);
}

function close() {
  clearTimeout(pause);
  found.hidden = true;
  document.activeElement.blur();
}

box.placeholder = `Search ${Object.keys(about.counts).map((type) => `${type}s`).join(" and ")}`;
box.oninput = box.onfocus = () => { clearTimeout(pause); pause = setTimeout(search, 120); };
found.onmousedown = (event) => event.preventDefault(); // or the box would lose focus, and hide the link, before the click
found.onclick = close;
$("search").addEventListener("focusout", (event) => { found.hidden ||= !$("search").contains(event.relatedTarget); });
$("search").onkeydown = async (event) => {
  const stops = [box, ...found.querySelectorAll("a")], step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
  }
  if (event.key === "Escape") close();
  if (event.key === "Enter" && event.target === box) {
    clearTimeout(pause);
    await search();
    found.querySelector("a")?.click();
  }
};
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target.tagName !== "INPUT") {
    event.preventDefault();
    box.select();
  }
});
