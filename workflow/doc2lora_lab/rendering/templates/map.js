"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
// Each word follows a space. Some scripts write none, so any of their characters may begin one.
const folded = (text) => ` ${text}`.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
  .replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu, " $& ")
  .replace(/[^\p{L}\p{N}]+/gu, " ").trimEnd();
const papers = data.papers.map(([x, y, title, year, doi]) => (
  { x, y: 1 - y, title, year, doi, words: folded(title), groups: [], lit: true }
));
for (const group of data.groups) for (const row of group.rows) papers[row].groups.push(group);

const canvas = byId("map"), pen = canvas.getContext("2d");
const LISTED = 200, REACH = 12, MAX_ZOOM = 200, LABEL_HEIGHT = 22, CELL = 11, AREA_PER_LABEL = 20000;
const FONT = "600 13px system-ui, sans-serif";
// A view's corner is in shares of the canvas, so that it holds when the window is resized.
const WHOLE = { zoom: 1, x: 0, y: 0 };
let view = WHOLE, width = 0, height = 0, chosen = null, groups = [], labels = [], dragged = false;
// The paper of each card: the one that was clicked, and the one under the pointer.
const shown = { card: null, hover: null };
const pointers = new Map();

function element(tag, text, parent) {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function onScreen({ x, y }) {
  return [(view.x + x * view.zoom) * width, (view.y + y * view.zoom) * height];
}

// The map always fills the canvas, so zooming out ends on the whole of it.
function look({ zoom, x, y }) {
  const inside = (corner) => Math.min(0, Math.max(1 - zoom, corner));
  view = { zoom, x: inside(x), y: inside(y) };
  [width, height] = [canvas.clientWidth, canvas.clientHeight];
  // Under a finger, labels move with the map and do not jump.
  if (!pointers.size) placeLabels();
  draw();
}

function draw() {
  const ratio = window.devicePixelRatio;
  canvas.width = width * ratio;
  canvas.height = height * ratio;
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
  pen.strokeStyle = "black";
  for (const [id, paper] of Object.entries(shown)) {
    const card = byId(id);
    card.hidden = !paper;
    if (!paper) continue;
    const [x, y] = onScreen(paper), below = y + 12 + card.offsetHeight < height;
    card.style.left = `${Math.max(0, Math.min(x + 12, width - card.offsetWidth))}px`;
    card.style.top = `${below ? y + 12 : y - 12 - card.offsetHeight}px`;
    pen.beginPath();
    pen.arc(x, y, radius + 3, 0, 2 * Math.PI);
    pen.stroke();
  }
}

// Each label in turn takes a near spot that hides few papers and no other label. The larger groups
// come first, and those for which there is no room appear as the reader zooms in.
function placeLabels() {
  const columns = Math.floor(width / CELL), rows = Math.floor(height / CELL);
  const costs = Array.from({ length: rows }, () => new Float64Array(columns));
  const fill = (x, y, across, down, cost) => {
    const [left, top] = [x, y].map((at) => Math.max(0, Math.floor(at / CELL)));
    for (const row of costs.slice(top, Math.max(0, Math.ceil((y + down) / CELL)))) {
      row.fill(cost, left, Math.max(0, Math.ceil((x + across) / CELL)));
    }
  };
  for (const [x, y] of papers.filter((paper) => paper.lit).map(onScreen)) fill(x - 5, y - 5, 10, 10, 60);
  const buttons = byId("zoom");
  fill(buttons.offsetLeft, buttons.offsetTop, buttons.offsetWidth, buttons.offsetHeight, Infinity);
  pen.font = FONT;
  labels = [];
  for (const group of chosen ? [chosen] : groups) {
    const anchor = { x: group.anchor[0], y: 1 - group.anchor[1] }, [x, y] = onScreen(anchor);
    if (x < 0 || x > width || y < 0 || y > height) continue;
    if (labels.length > width * height / AREA_PER_LABEL) break;
    const size = Math.min(pen.measureText(group.label).width + 12, (columns - 1) * CELL);
    const across = Math.ceil(size / CELL);
    let best = null, least = Infinity;
    for (let row = 0; row + 1 < rows; row++) {
      for (let column = 0; column + across <= columns; column++) {
        const dx = column * CELL - x, dy = row * CELL - y;
        let cost = Math.hypot(Math.max(dx, -dx - size, 0), dy + CELL);
        for (let at = column; at < column + across && cost < least; at++) cost += costs[row][at] + costs[row + 1][at];
        if (cost < least) [best, least] = [{ group, anchor, dx, dy, size }, cost];
      }
    }
    if (!best) continue;
    labels.push(best);
    fill(x + best.dx - 2, y + best.dy - 2, size + 4, LABEL_HEIGHT + 4, Infinity);
  }
}

function boxOf({ anchor, dx, dy, size }) {
  const [x, y] = onScreen(anchor);
  return [x + dx, y + dy, size, LABEL_HEIGHT];
}

function drawLabels() {
  pen.font = FONT;
  pen.textBaseline = "middle";
  pen.strokeStyle = "#444";
  pen.beginPath();
  for (const label of labels) {
    const [x, y] = onScreen(label.anchor), [left, top] = boxOf(label);
    pen.moveTo(x, y);
    pen.lineTo(Math.min(Math.max(x, left + 4), left + label.size - 4), top + LABEL_HEIGHT / 2);
  }
  pen.stroke();
  pen.lineWidth = 2;
  for (const label of labels) {
    const box = boxOf(label);
    pen.fillStyle = "white";
    pen.strokeStyle = label.group.colour;
    pen.beginPath();
    pen.roundRect(...box, 5);
    pen.fill();
    pen.stroke();
    pen.fillStyle = "#1c1c1c";
    pen.fillText(label.group.label, box[0] + 6, box[1] + 12, label.size - 12);
  }
}

function labelAt({ offsetX: x, offsetY: y }) {
  return labels.find((label) => {
    const [left, top, across, down] = boxOf(label);
    return left <= x && x <= left + across && top <= y && y <= top + down;
  });
}

function show(id, paper) {
  if (paper === shown[id]) return;
  const card = byId(id);
  shown[id] = paper;
  card.replaceChildren();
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

// The point at `from` stays under the pointer, which is now at `to`.
function zoom(factor, from = [width / 2, height / 2], to = from) {
  factor = Math.min(MAX_ZOOM, Math.max(1, view.zoom * factor)) / view.zoom;
  const x = to[0] / width - (from[0] / width - view.x) * factor;
  const y = to[1] / height - (from[1] / height - view.y) * factor;
  look({ zoom: Math.max(1, view.zoom * factor), x, y });
}

function filter() {
  const words = byId("search").value.split(/\s+/).map(folded).filter(Boolean);
  for (const paper of papers) {
    paper.matches = words.every((word) => paper.words.includes(word));
    paper.lit = paper.matches && (!chosen || paper.groups.includes(chosen));
  }
  const found = papers.filter((paper) => paper.lit), narrowed = Boolean(words.length || chosen);
  const cut = narrowed && found.length > LISTED ? `, of which ${LISTED} are listed` : "";
  byId("count").textContent = `${found.length.toLocaleString("en")} paper${found.length === 1 ? "" : "s"}${cut}`;
  byId("found").replaceChildren();
  for (const paper of narrowed ? found.slice(0, LISTED) : []) {
    element("button", paper.title, element("li", "", byId("found"))).onclick = () => {
      zoom(1, onScreen(paper), [width / 2, height / 2]);
      show("card", paper);
    };
  }
  for (const group of data.groups) {
    group.found = words.length && group.rows.filter((row) => papers[row].matches).length;
    group.tally.textContent = words.length ? `${group.found.toLocaleString("en")} found` : "";
    group.button.setAttribute("aria-pressed", group === chosen);
  }
  const sorted = [...data.groups].sort((a, b) => b.found - a.found);
  // Moving a button would take the keyboard's focus from it.
  if (sorted.some((group, place) => group !== groups[place])) {
    byId("groups").append(...sorted.map((group) => group.button.parentNode));
  }
  groups = sorted;
  shown.card = shown.hover = null;
  // What is found may lie anywhere.
  look(WHOLE);
}

function choose(group) {
  chosen = chosen === group ? null : group;
  filter();
}

// The middle of the fingers on the map, and how far they are from it.
function grip() {
  const at = [...pointers.values()];
  const middle = [0, 1].map((axis) => at.reduce((sum, each) => sum + each[axis], 0) / at.length);
  return { middle, span: Math.hypot(at[0][0] - middle[0], at[0][1] - middle[1]) };
}

for (const group of data.groups) {
  group.button = element("button", group.label, element("li", "", byId("groups")));
  group.button.style.borderColor = group.colour;
  group.tally = element("b", "", group.button);
  element("small", [group.detail, group.alternatives].filter(Boolean).join(" · "), group.button);
  group.button.onclick = () => choose(group);
}
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  dragged = pointers.size > 1;
  show("hover", null);
};
canvas.onpointermove = (event) => {
  const last = pointers.get(event.pointerId), now = [event.offsetX, event.offsetY];
  if (!last) {
    const label = labelAt(event), paper = label ? null : nearest(event);
    canvas.style.cursor = label || paper ? "pointer" : "";
    return show("hover", paper === shown.card ? null : paper);
  }
  dragged ||= Math.hypot(now[0] - last[0], now[1] - last[1]) > 4;
  if (!dragged) return;
  const before = grip();
  pointers.set(event.pointerId, now);
  const after = grip();
  zoom(after.span / before.span || 1, before.middle, after.middle);
};
canvas.onpointerup = canvas.onpointercancel = (event) => {
  if (!pointers.delete(event.pointerId)) return;
  if (dragged) look(view);
  else if (labelAt(event)) choose(labelAt(event).group);
  else show("card", nearest(event));
};
canvas.onpointerleave = () => show("hover", null);
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  // A touchpad's pinch comes as small steps of the wheel, with Ctrl.
  const step = event.deltaMode ? 15 : event.ctrlKey ? 100 : 400;
  zoom(Math.exp(-event.deltaY / step), [event.offsetX, event.offsetY]);
}, { passive: false });
byId("in").onclick = () => zoom(1.6);
byId("out").onclick = () => zoom(1 / 1.6);
byId("all").onclick = () => {
  [chosen, byId("search").value] = [null, ""];
  filter();
};
byId("search").oninput = filter;
window.onresize = () => look(view);
// After Back, a browser restores the search box later than this runs, and tells no listener.
window.onpageshow = (event) => event.persisted || setTimeout(filter);
filter();
