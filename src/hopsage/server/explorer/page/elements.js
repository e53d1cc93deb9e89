// Strings become text nodes or attribute values. The page's policy forbids parsing any as HTML.

const SHAPES = new Set(["svg", "g", "line", "circle", "text", "title"]);

export const $ = (selector) => document.querySelector(selector);

/** `element("a.row", {href}, ...children)`. A name that starts with -- is a CSS variable, and with on, a listener. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = SHAPES.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  made.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) made.style.setProperty(name, value);
    else if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  return fill(made, ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

export const heading = (title, note) => element("h2", {}, title, element("small", {}, note));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
