// Rows of text. They stand in blocks, which are coloured only once they come into view.

const ROW = 18;
const BLOCK = 64;
const LONGEST_COLOURED = 2000;
const KEYWORDS = {
  py: "and as assert break continue def elif else for from if import in is lambda not or pass raise return while",
  clef: "and async do done elif else for fun function if in inline let match module mutable of open query rec return seq then to type use when while with yield",
  bril: "alloc br call const free jmp load print ret store",
  graph: "function graph convergent unknown",
};
KEYWORDS.fs = KEYWORDS.clef;

function tokensOf(language) {
  const parts = {
    comment: ["py", "bril"].includes(language) ? "#.*" : "//.*",
    place: ' loc\\(".*\\)$',
    string: `"(?:[^"\\\\]|\\\\.)*"` + (["py", "graph"].includes(language) ? `|'(?:[^'\\\\]|\\\\.)*'` : ""),
    name: ["mlir", "graph", "bril", "hvm"].includes(language) ? "[%@][\\w.]+" : "(?!)",
    keyword:
      language === "mlir"
        ? "\\b[a-z_]+\\.[a-z_.]+\\b"
        : `\\b(?:${(KEYWORDS[language] ?? "(?!)").replaceAll(" ", "|")})\\b`,
    number: "\\b\\d[\\w.]*",
  };
  const groups = Object.entries(parts).map(([name, pattern]) => `(?<${name}>${pattern})`);
  return new RegExp(groups.join("|"), "g");
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

class TextView {
  // `keys` has each row's place; `decorate(row, at)` may add to a row as it is made.
  constructor(box, lines, keys, onChoice, decorate = () => {}) {
    Object.assign(this, { box, lines, keys, decorate, selected: new Set(), current: -1 });
    this.tokens = tokensOf(box.dataset.language);
    this.rows = new Map();
    const gutter = String(lines.length).length + 2;
    const widest = lines.reduce((most, line) => Math.max(most, widthOf(line)), 0);
    this.body = element("div", "rows");
    this.body.style.cssText = `--gutter: calc(${gutter}ch + 3px); width: ${widest + gutter + 4}ch`;
    const observer = new IntersectionObserver(
      (entries) => entries.forEach((each) => each.isIntersecting && this.fill(each.target)),
      { root: box, rootMargin: "400px" },
    );
    for (let start = 0; start < lines.length; start += BLOCK) {
      const own = lines.slice(start, start + BLOCK);
      const block = Object.assign(element("div", "block", own.join("\n")), { start });
      block.style.height = `${own.length * ROW}px`;
      this.body.append(block);
      observer.observe(block);
    }
    box.replaceChildren(this.body);
    box.onclick = ({ target }) => {
      const row = target.closest(".row");
      if (row && getSelection().isCollapsed) onChoice(row.at);
    };
    box.onkeydown = (event) => {
      const at = this.current + { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!(at in lines)) return;
      event.preventDefault();
      onChoice(at);
      this.reveal(at);
    };
  }

  fill(block) {
    if (this.rows.has(block.start)) return;
    const rows = this.lines.slice(block.start, block.start + BLOCK).map((line, offset) => {
      const at = block.start + offset;
      const row = Object.assign(element("div", "row", ...this.coloured(line)), { at });
      row.dataset.number = at + 1;
      this.decorate(row, at);
      this.rows.set(at, row);
      this.paint(row);
      return row;
    });
    block.replaceChildren(...rows);
  }

  *coloured(line) {
    let done = 0;
    for (const found of line.length > LONGEST_COLOURED ? [] : line.matchAll(this.tokens)) {
      yield line.slice(done, found.index);
      yield element("span", Object.keys(found.groups).find((name) => found.groups[name]), found[0]);
      done = found.index + found[0].length;
    }
    yield line.slice(done);
  }

  paint(row) {
    row.classList.toggle("selected", this.selected.has(row.at));
    row.classList.toggle("current", row.at === this.current);
  }

  mark(rows, current = -1) {
    Object.assign(this, { selected: new Set(rows), current });
    this.rows.forEach((row) => this.paint(row));
  }

  reveal(at) {
    const { box } = this;
    this.fill(this.body.children[Math.floor(at / BLOCK)]);
    const top = at * ROW - box.scrollTop;
    if (top < 0 || top > box.clientHeight - 2 * ROW) box.scrollTop = at * ROW - box.clientHeight / 3;
  }
}

function widthOf(line) {
  // A tab takes four columns at most, and a wide character two.
  return /^[ -~]*$/.test(line) ? line.length : line.replaceAll("\t", "  ").length * 2;
}

function linesOf(box, { rest }) {
  return box.textContent.split("\n").slice(0, -1).concat(rest);
}

function rowsAt(keys, wanted) {
  const rows = [];
  keys.forEach((key, at) => wanted.has(key) && rows.push(at));
  return rows;
}
