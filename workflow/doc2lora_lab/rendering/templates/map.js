"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const papers = data.papers.map(([x, y, title, year, doi]) => (
  { x, y: 1 - y, title, year, doi, words: folded(title), groups: [], lit: true }
));
for (const group of data.groups) for (const row of group.rows) papers[row].groups.push(group);

const canvas = byId("map"), card = byId("card"), pen = canvas.getContext("2d");
const LISTED = 200, REACH = 12, MAX_ZOOM = 200;
let view = { zoom: 1, x: 0, y: 0 }, chosen = null, shown = null, kept = false, drag = null;

function element(tag, text, parent) {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function onScreen({ x, y }) {
  return [view.x + x * canvas.clientWidth * view.zoom, view.y + y * canvas.clientHeight * view.zoom];
}

function draw() {
  const ratio = window.devicePixelRatio;
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = canvas.clientHeight * ratio;
  pen.scale(ratio, ratio);
  const radius = Math.min(7, Math.max(1.5, 130 * Math.sqrt(view.zoom / papers.length)));
  for (const lit of [false, true]) {
    pen.globalAlpha = lit ? 0.9 : 0.12;
    for (const paper of papers) {
      if (paper.lit !== lit) continue;
      pen.fillStyle = paper.groups.at(-1)?.colour ?? "#bbb";
      pen.beginPath();
      pen.arc(...onScreen(paper), radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
  pen.globalAlpha = 1;
  drawLabels();
  if (shown) {
    pen.strokeStyle = "black";
    pen.beginPath();
    pen.arc(...onScreen(shown), radius + 3, 0, 2 * Math.PI);
    pen.stroke();
  }
  placeCard();
}

// The larger group's label wins. The others appear as the reader zooms in.
function drawLabels() {
  const taken = [];
  pen.font = "600 13px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.lineWidth = 2;
  for (const group of chosen ? [chosen] : data.groups) {
    const [x, y] = onScreen({ x: group.anchor[0], y: 1 - group.anchor[1] });
    if (x < 0 || x > canvas.clientWidth) continue;
    const width = pen.measureText(group.label).width + 12;
    const left = Math.max(2, Math.min(x - width / 2, canvas.clientWidth - width - 2));
    const isFree = (top) => !taken.some(
      (box) => left < box.right && box.left < left + width && Math.abs(box.top - top) < 24,
    );
    const top = [y - 11, y - 35, y + 13].find(isFree);
    if (top === undefined) continue;
    taken.push({ left, right: left + width, top });
    pen.fillStyle = "#ffffffe0";
    pen.strokeStyle = group.colour;
    pen.beginPath();
    pen.roundRect(left, top, width, 22, 5);
    pen.fill();
    pen.stroke();
    pen.fillStyle = "#1c1c1c";
    pen.fillText(group.label, left + 6, top + 12);
  }
}

function placeCard() {
  card.hidden = !shown;
  if (!shown) return;
  const [x, y] = onScreen(shown);
  card.style.left = `${Math.max(0, Math.min(x + 12, canvas.clientWidth - card.offsetWidth))}px`;
  const below = y + 12 + card.offsetHeight < canvas.clientHeight;
  card.style.top = `${below ? y + 12 : y - 12 - card.offsetHeight}px`;
}

function show(paper, keep) {
  if (paper === shown && keep === kept) return;
  [shown, kept] = [paper, keep && Boolean(paper)];
  card.replaceChildren();
  card.classList.toggle("kept", kept);
  if (paper) {
    element("div", paper.title, card);
    const about = [paper.year, ...paper.groups.map((group) => group.label)];
    element("small", about.filter(Boolean).join(" · "), card);
    if (paper.doi) {
      const href = `https://doi.org/${encodeURIComponent(paper.doi).replaceAll("%2F", "/")}`;
      Object.assign(element("a", paper.doi, card), { href, target: "_blank", rel: "noreferrer" });
    }
  }
  draw();
}

function nearest({ offsetX, offsetY }) {
  let best = null, least = REACH;
  for (const paper of papers) {
    const [x, y] = onScreen(paper), distance = Math.hypot(x - offsetX, y - offsetY);
    if (paper.lit && distance < least) [best, least] = [paper, distance];
  }
  return best;
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  factor = Math.min(MAX_ZOOM, Math.max(1, view.zoom * factor)) / view.zoom;
  view = { zoom: view.zoom * factor, x: x - (x - view.x) * factor, y: y - (y - view.y) * factor };
  draw();
}

function filter() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  for (const paper of papers) {
    paper.lit = words.every((word) => paper.words.includes(word))
      && (!chosen || paper.groups.includes(chosen));
  }
  const found = papers.filter((paper) => paper.lit), narrowed = Boolean(words.length || chosen);
  const listed = narrowed ? found.slice(0, LISTED) : [];
  const cut = narrowed && found.length > LISTED ? `, of which ${LISTED} are listed` : "";
  byId("count").textContent = `${found.length.toLocaleString("en")} paper${found.length === 1 ? "" : "s"}${cut}`;
  byId("found").replaceChildren();
  for (const paper of listed) {
    element("button", paper.title, element("li", "", byId("found"))).onclick = () => {
      const [x, y] = onScreen(paper);
      if (view.zoom > 1) {
        view.x += canvas.clientWidth / 2 - x;
        view.y += canvas.clientHeight / 2 - y;
      }
      show(paper, true);
    };
  }
  for (const group of data.groups) {
    group.button.hidden = narrowed && group !== chosen;
    group.button.setAttribute("aria-pressed", group === chosen);
  }
  shown = null;
  kept = false;
  draw();
}

for (const group of data.groups) {
  group.button = element("button", group.label, element("li", "", byId("groups")));
  group.button.style.borderColor = group.colour;
  element("small", [group.detail, group.alternatives].filter(Boolean).join(" · "), group.button);
  group.button.onclick = () => {
    chosen = chosen === group ? null : group;
    filter();
  };
}
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  drag = { x: event.offsetX, y: event.offsetY, from: { ...view }, moved: false };
};
canvas.onpointermove = (event) => {
  if (!drag) return kept || show(nearest(event), false);
  const dx = event.offsetX - drag.x, dy = event.offsetY - drag.y;
  drag.moved ||= Math.hypot(dx, dy) > 4;
  if (drag.moved) view = { ...view, x: drag.from.x + dx, y: drag.from.y + dy };
  draw();
};
canvas.onpointerup = (event) => {
  if (drag && !drag.moved) show(nearest(event), true);
  drag = null;
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)), event.offsetX, event.offsetY);
}, { passive: false });
byId("in").onclick = () => zoom(1.6);
byId("out").onclick = () => zoom(1 / 1.6);
byId("all").onclick = () => {
  [view, chosen, byId("search").value] = [{ zoom: 1, x: 0, y: 0 }, null, ""];
  filter();
};
byId("search").oninput = filter;
window.onresize = draw;
filter();
