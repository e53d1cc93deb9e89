// The page: the overview, or the node that the address names.

import { bars, busyness, idOf, keyOf, nameOf, row, tile } from "./cards.js";
import { $, counted, element, fill, heading } from "./elements.js";
import { light, showMap } from "./map.js";
import { neighborhood } from "./neighborhood.js";
import "./search.js";
import { about, latestOnly } from "./server.js";

const COLUMNS = {
  blend: ["Blend", "The default: all signals, ranked"],
  embedding: ["Embedding", "Nearest vectors"],
  walk: ["Walk", "Pixie's random walks"],
  content: ["Content", "Features alone"],
  popular: ["Popular", "The same for everyone"],
  profile: ["Profile", "The user's own features"],
  proposed: ["Proposed links", "The likeliest new edges"],
  nearest: ["Nearest vectors", "By cosine, among those on the map"],
  visited: ["Most visited", "By short random walks"],
};
const askLatest = latestOnly();
const empty = (text) => element("p.empty", {}, text);
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

async function showOverview() {
  const columns = (await askLatest("search")).filter(({ cards }) => cards.length);
  const part = ({ name, cards }) => [
    heading(`Busiest ${name}s`, counted(about.counts[name], name)),
    element("ul", {}, cards.map((card) => row(card, card.group && element("data", { title: busyness(card) }, `${card.degree}`)))),
  ];
  $("main").className = "overview";
  document.title = "hopsage";
  fill($("#subject"), columns.slice(0, 1).map(part));
  fill($("#detail"), columns.slice(1).map(part));
  fill($("#lists"));
  await showMap(Object.keys(about.counts)[0], null, []);
}

async function showNode(query) {
  const view = await askLatest("view", query), { card, lists } = view;
  const isUser = about.kind === "recommender" && card.type === "user", best = lists[0].cards;
  const explained = isUser && card.degree > 0 && best.length > 0;
  $("main").className = "";
  document.title = `${nameOf(card)} · hopsage`;
  fill($("#subject"), subject(view));
  fill($("#lists"), lists.map((list) => column(list, explained && list === lists[0] && card)));
  if (!isUser) {
    const drawn = view.neighbors.length ? neighborhood(card, view.neighbors) : empty("No walk from here reaches another.");
    fill($("#detail"), heading("Neighbourhood", "Share of visits by random walks"), drawn);
  } else {
    fill($("#detail"), explained ? [] : empty("With no history, there are no reasons to give."));
  }
  scrollTo(0, 0);
  await Promise.all([showMap(isUser ? "item" : card.type, card, best), explained && showReasons(card, best[0])]);
}

function subject({ card, facts, history, labels }) {
  const fact = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  const chances = Object.entries(labels).sort((a, b) => b[1] - a[1]);
  return [
    element("div.hero", {}, tile(card), element("div", {},
      element("h3", {}, card.title ? `${card.type} ${idOf(card)}` : card.type),
      element("h1", {}, card.title || idOf(card)), element("p", {}, busyness(card)))),
    element("div.scroll", {},
      chances.length > 0 && [element("h3", {}, "Predicted"), bars(chances, (value) => `${(100 * value).toFixed(0)}%`)],
      element("dl", {}, Object.entries(facts).map(fact)),
      history.length > 0 && [element("h3", {}, `Latest ${history[0].type}s`), element("ul", {}, history.map((one) => row(one)))]),
  ];
}

/** A `user` makes each score a button that asks why. */
function column({ name, relation, cards }, user) {
  const score = (card) => {
    const text = card.value.toFixed(Math.abs(card.value) < 100 ? 2 : 0);
    return user ? element("button", { title: "Why?", onclick: () => showReasons(user, card) }, text) : element("data", {}, text);
  };
  const rows = cards.length ? element("ol", {}, cards.map((card) => row(card, score(card)))) : empty("It has nothing to go on.");
  const [title, note] = COLUMNS[name] ?? [name];
  return element("article.panel", { "data-method": name }, heading(title, user ? "Click a score for its reasons" : relation ?? note), rows);
}

async function showReasons(user, item) {
  const { history, signals } = await askLatest("why", { user_id: user.id, item_id: item.id });
  for (const button of document.querySelectorAll("#lists button")) {
    button.ariaPressed = button.parentNode.dataset.key === keyOf(item);
  }
  const link = (card) => element("a", { href: `#${keyOf(card)}`, "data-key": keyOf(card) }, nameOf(card));
  fill($("#detail"), heading(`Why ${nameOf(item)}?`, `Score ${item.value.toFixed(2)}`),
    element("h3", {}, "What each item of the history adds"), bars(history.map((card) => [link(card), card.value]), signed),
    element("h3", {}, "The strongest signals"), bars(Object.entries(signals), signed));
}

function show() {
  $("#fault").hidden = true;
  return location.hash.length > 1 ? showNode(location.hash.slice(1)) : showOverview();
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  fill($("#fault"), event.reason.message).hidden = false;
});
// One node lights up wherever it stands, which shows where the methods agree.
$("main").addEventListener("pointerover", ({ target }) => {
  const key = target.closest("[data-key]")?.dataset.key;
  for (const one of document.querySelectorAll("main [data-key]")) one.classList.toggle("lit", one.dataset.key === key);
  light(key);
});

const counts = Object.entries(about.counts).map(([type, count]) => counted(count, type));
fill($("#about"), [about.kind, ...counts, `version ${about.version}`].map((text) => element("span", {}, text)));
show();
