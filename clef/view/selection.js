// The selection is a set of keys, each a line of a file. Every pane shows its rows that have one.

async function unpacked(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const byId = (id) => document.getElementById(id);
const data = await unpacked(byId("data").textContent);
const findings = [...document.querySelectorAll(".finding")];
const fileChoice = document.querySelector("#source select");
const lineOf = (key) => Math.floor(key / data.files.length);
const live = new Set(Object.values(data.stages).flatMap((stage) => stage.keys));
const shapes = new Map(findings.toReversed().map((each) => [Number(each.dataset.key), each.classList[1]]));
live.delete(0);

const sources = [...document.querySelectorAll("#source .text")].map((box, file) => {
  const { keys } = data.sources[file];
  const decorate = (row, at) => {
    row.classList.toggle("live", live.has(keys[at]));
    if (shapes.has(keys[at])) row.classList.add(shapes.get(keys[at]));
    // Bril's JSON has the numbers that its `pos` gives.
    if (box.dataset.language === "json") row.dataset.number = lineOf(keys[at]);
  };
  return new TextView(box, linesOf(box, data.sources[file]), keys, (at) => chooseRow(sources[file], at), decorate);
});
const mlirBox = document.querySelector("#mlir .text");
const mlir = new TextView(mlirBox, linesOf(mlirBox, data.mlir), data.mlir.keys, (at) => chooseRow(mlir, at));
// A line's real work is in the innermost loop, and not in the guards and sizes that come first.
mlir.start = (rows) => {
  const depths = rows.map((row) => (mlir.lines[row].includes(".constant") ? 0 : mlir.lines[row].search(/\S/)));
  return depths.indexOf(depths.reduce((one, other) => Math.max(one, other)));
};
const graphs = [...document.querySelectorAll(".canvas")].map((canvas) => {
  const { stage } = canvas.dataset;
  const view = new GraphView(canvas.closest(".pane"), data.stages[stage], {
    onRow: (row) => chooseRow(view, row),
    onFact: (fact) => chooseFact(view, fact),
    fileName: `${data.files[0].replace(/\.\w+$/, "")}.${stage}`,
  });
  return view;
});
const after = graphs.find((view) => view.stage === data.stages.extracted);
const paneOf = (view) => view.pane ?? view.box.closest(".pane");

function showFile(file) {
  fileChoice.selectedIndex = file;
  sources.forEach((view, at) => (view.box.hidden = at !== file));
}

// The pane in which the choice was made, at its `row`, is not scrolled.
function select(keys, origin, row = -1) {
  const wanted = new Set(keys.filter(Boolean));
  const holders = sources.filter((view) => view === origin || view.keys.some((key) => wanted.has(key)));
  const source = holders.find((view) => view === origin) ?? holders[0] ?? sources[fileChoice.selectedIndex];
  showFile(sources.indexOf(source));
  sources.forEach((view) => view.mark([]));
  for (const view of [source, ...graphs, mlir]) {
    const rows = rowsAt(view.keys, wanted);
    show(view, rows.length || view !== origin ? rows : [row], view === origin ? row : -1);
  }
  findings.forEach((each) => {
    const rows = data.stages.extracted.facts[each.dataset.fact]?.rows ?? [];
    const own = [Number(each.dataset.key), ...rows.map((at) => after.keys[at])];
    each.classList.toggle("selected", own.some((key) => wanted.has(key)));
  });
  if (origin !== findings) document.querySelector(".finding.selected")?.scrollIntoView({ block: "nearest" });
  byId("callee").hidden = true;
}

// It highlights the rows, and goes to the first unless one was `chosen`.
function show(view, rows, chosen, fact = -1) {
  const stops = view.stops?.(rows) ?? rows;
  const counter = paneOf(view).querySelector(".matches");
  const visit = (at) => {
    view.mark(rows, stops[at], fact);
    view.reveal(stops[at]);
    count(at);
  };
  const count = (at) => {
    counter.textContent = `${Math.max(at, 0) + 1} of ${stops.length.toLocaleString("en")} ›`;
    counter.onclick = () => visit((at + 1) % stops.length);
  };
  counter.hidden = stops.length < 2;
  if (chosen < 0 && stops.length) return visit(view.start?.(stops) ?? 0);
  view.mark(rows, chosen, fact);
  count(stops.indexOf(chosen));
}

function placeOf(key) {
  return key ? `${data.files[key % data.files.length]}, line ${lineOf(key)}` : "No source line";
}

function say(place, detail) {
  byId("status").replaceChildren(place, element("code", "", detail));
  byId("status").title = detail;
}

function chooseRow(view, row) {
  const key = view.keys[row];
  select([key], view, row);
  const remark = live.has(key) ? "" : "no operation has this line";
  say(placeOf(key), sources.includes(view) ? remark : (view.stage?.rows ?? view.lines)[row].trim());
  const callee = view.stage?.callees[row];
  byId("callee").hidden = callee === undefined;
  byId("callee").onclick = () => {
    const inner = view.stage.sheets.findIndex((sheet) => sheet.row === callee && sheet.isFunction);
    show(view, [callee], callee);
    if (inner > 0 && !view.prefersText) view.open(inner);
    else view.reveal(callee);
  };
}

function chooseFact(view, number, origin) {
  const { kind, members, detail, rows } = view.stage.facts[number];
  select(rows.map((row) => view.keys[row]), origin);
  show(view, [...new Set(rows)], -1, number);
  const hub = view.canvas.querySelector(`.node.j${number}`);
  if (hub && !view.isText) view.centre([hub, ...view.canvas.querySelectorAll(".node.selected")]);
  say(`Joint fact ${kind}`, `{${members}} ${detail}`);
}

for (const finding of findings) {
  finding.onclick = () => {
    if ("fact" in finding.dataset) return chooseFact(after, Number(finding.dataset.fact), findings);
    select([Number(finding.dataset.key)], findings);
    say(placeOf(Number(finding.dataset.key)), finding.lastChild.textContent);
  };
}

function followAddress() {
  const line = Number(/^#L(\d+)$/.exec(location.hash)?.[1]);
  if (!(line - 1 in sources[0].lines)) return;
  chooseRow(sources[0], line - 1);
  sources[0].reveal(line - 1);
}

arrange((pane) => {
  for (const view of [...sources, ...graphs, mlir].filter((each) => paneOf(each) === pane)) {
    if (view.isText === false && pane.offsetWidth) view.fitWidth();
    if (view.current >= 0) view.reveal(view.current);
  }
});
fileChoice.onchange = () => showFile(fileChoice.selectedIndex);
onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  select([]);
  say("", "");
};
onhashchange = followAddress;
followAddress();
document.body.dataset.ready = "";
