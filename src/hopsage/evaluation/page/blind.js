// The blind test: shuffle each item's lists, take one vote for each item, and tally them at the end.
const toggle = document.getElementById("blind");
const tally = document.getElementById("tally");
const items = [...document.querySelectorAll(".lists")].map((box) => ({ box, lists: [...box.children], vote: null }));

function show() {
  const blind = document.body.classList.contains("blind");
  const voted = items.filter((item) => item.vote).length;
  toggle.setAttribute("aria-pressed", blind);
  toggle.textContent = blind ? `Reveal the tally (${voted} of ${items.length} voted)` : "Start a blind test";
  for (const { lists, vote } of items) {
    for (const list of lists) list.querySelector("button").setAttribute("aria-pressed", list === vote);
  }
  tally.hidden = blind || !voted;
  return voted;
}

function start() {
  for (const item of items) {
    const keyed = item.lists.map((list) => [Math.random(), list]).sort((a, b) => a[0] - b[0]);
    item.box.append(...keyed.map(([, list]) => list));
    item.vote = null;
  }
  show();
  window.scrollTo(0, 0);
}

function reveal() {
  const wins = new Map(items[0].lists.map((list) => [list.dataset.method, 0]));
  for (const { box, lists, vote } of items) {
    box.append(...lists);
    for (const { dataset } of lists) {
      if (dataset.items === vote?.dataset.items) wins.set(dataset.method, wins.get(dataset.method) + 1);
    }
  }
  const voted = show();
  const table = tally.querySelector("table");
  table.replaceChildren();
  table.insertRow().append(cell("th", "method"), cell("th", "votes"));
  for (const [method, count] of [...wins].sort((a, b) => b[1] - a[1])) {
    const votes = cell("td", `${count} of ${voted}`);
    votes.style.setProperty("--share", count / voted);
    table.insertRow().append(cell("th", method), votes);
  }
  tally.scrollIntoView();
}

function cell(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

toggle.addEventListener("click", () => (document.body.classList.toggle("blind") ? start() : reveal()));
for (const item of items) {
  for (const list of item.lists) {
    list.querySelector("button").addEventListener("click", () => {
      item.vote = item.vote === list ? null : list;
      show();
    });
  }
}
