// A node as a tile, a row or a bar.

import { counted, element } from "./elements.js";
import { about, fetched } from "./server.js";

const COLOURS = ["#2f9e77", "#4c7fe0", "#e8843a", "#9a6be0", "#e05a7a", "#22a7c4", "#c9a21f", "#79a832", "#b0714d", "#d162c4"];
const GREY = "#8b97a8";
const colours = new Map(), pictures = new Map();

export const keyOf = (card) => new URLSearchParams({ type: card.type, id: card.id }).toString();
export const idOf = (card) => card.id.replace("\x1f", " / "); // between a graph and an id, where there are many
export const nameOf = (card) => card.title || (/^\d+$/.test(card.id) ? `${card.type} ${card.id}` : idOf(card));
export const busyness = (card) => counted(card.degree, about.kind === "recommender" ? "interaction" : "edge");

/** The largest groups get the colours. Tiles that were drawn before the map came are tinted now. */
export function colourGroups(groups) {
  colours.clear();
  groups.slice(0, COLOURS.length).forEach((group, place) => colours.set(group, COLOURS[place]));
  for (const tinted of document.querySelectorAll("[data-group]")) {
    tinted.style.setProperty("--hue", colourOf(tinted.dataset.group));
  }
  return [...colours.keys()];
}

export const colourOf = (group) => colours.get(group) ?? (colours.size ? GREY : COLOURS[0]);
export const tint = (group) => ({ "data-group": group ?? "", "--hue": colourOf(group) });

export function tile(card) {
  const words = card.title?.match(/[\p{L}\p{N}][\p{L}\p{N}'-]*/gu);
  const letters = words ? words.slice(0, 2).map((word) => [...word][0]) : [...card.id.split("\x1f").at(-1)].slice(-3);
  const made = element("span.tile", { ...tint(card.group), "aria-hidden": true }, letters.join(""));
  if (card.picture && about.pictures) {
    pictureOf(card).then((src) => made.replaceChildren(element("img", { src, alt: "" })), () => {});
  }
  return made;
}

/** An img cannot send the token, so the bytes are fetched. */
function pictureOf(card) {
  const key = keyOf(card);
  if (!pictures.has(key)) pictures.set(key, fetched("picture", key).then((got) => got.blob()).then(URL.createObjectURL));
  return pictures.get(key);
}

export function row(card, ...after) {
  const note = [card.title && idOf(card), card.group ?? busyness(card)].filter(Boolean).join(" · ");
  const words = element("span.words", {}, element("b", {}, nameOf(card)), element("small", {}, note));
  const link = element("a", { href: `#${keyOf(card)}`, title: nameOf(card) }, tile(card), words);
  return element("li.row", { "data-key": keyOf(card) }, link, after);
}

/** Of [label, value] pairs, on one scale. */
export function bars(pairs, spell) {
  const most = Math.max(...pairs.map(([, value]) => Math.abs(value)), 1e-9);
  const bar = ([label, value]) => element(value < 0 ? "li.against" : "li", { "--share": Math.abs(value) / most },
    element("span", {}, label), element("i"), element("data", { value }, spell(value)));
  return element("ul.bars", {}, pairs.map(bar));
}
