// One hypergraph, as pictures of its sheets or as text. A node's class `r7` says that it shows
// row 7, `c7` that it shows that row's constant, and `f2` that it is the sheet's third fold.

const SMALLEST_LEGIBLE = 0.85;
const SMALLEST_FITTED = 0.4;
const LARGEST_FITTED = 1.1;

function numberIn(node, letter) {
  const found = new RegExp(`\\b${letter}(\\d+)`).exec(node.getAttribute("class"));
  return found ? Number(found[1]) : -1;
}

class GraphView {
  constructor(pane, stage, { onRow, onFact, fileName }) {
    Object.assign(this, { pane, stage, onRow, onFact, fileName });
    Object.assign(this, { keys: stage.keys, rows: [], current: -1, fact: -1, prefersText: false });
    this.canvas = pane.querySelector(".canvas");
    stage.sheets[0].svg = this.canvas.innerHTML;
    this.listen();
    this.open(0);
  }

  listen() {
    const { canvas, pane } = this;
    for (const button of pane.querySelectorAll("[data-mode]")) {
      button.onclick = () => {
        this.prefersText = button.dataset.mode === "text";
        let { sheet } = this;
        while (!this.prefersText && sheet && !this.stage.sheets[sheet].svg) sheet = this.stage.sheets[sheet].parent;
        this.open(sheet);
        if (this.current >= 0 && this.prefersText) this.reveal(this.current);
      };
    }
    for (const button of pane.querySelectorAll("[data-zoom]")) {
      button.onclick = () => this.zoomByHand(this.scale * button.dataset.zoom || this.whole());
    }
    for (const button of pane.querySelectorAll("[data-save]")) {
      button.onclick = () => this.save(button.dataset.save);
    }
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomByHand(this.scale * Math.exp(-Math.max(-50, Math.min(event.deltaY, 50)) / 200), event);
    };
    canvas.onpointerdown = () => (this.dragged = 0);
    canvas.onpointermove = (event) => {
      if (event.buttons !== 1 || event.pointerType !== "mouse") return;
      this.dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      canvas.scrollBy(-event.movementX, -event.movementY);
    };
    canvas.onclick = ({ target }) => {
      const node = target.closest(".node, .frame:not(.function)");
      if (!node || this.dragged > 4) return;
      if (node.matches(".folded")) this.unfold(this.stage.sheets[this.sheet].folds[numberIn(node, "f")]);
      else if (node.matches(".fact")) this.onFact(numberIn(node, "j"));
      else this.onRow(numberIn(node, "r"));
    };
  }

  get text() {
    const box = this.pane.querySelector(".text");
    return (this.listing ??= new TextView(box, this.stage.rows, this.keys, this.onRow));
  }

  // The sheets from the first down to this one.
  path(sheet) {
    const path = [];
    for (; sheet >= 0; sheet = this.stage.sheets[sheet].parent) path.unshift(sheet);
    return path;
  }

  open(sheet) {
    const { pane, canvas } = this;
    const { svg, row } = this.stage.sheets[sheet];
    Object.assign(this, { sheet, isText: this.prefersText || !svg });
    canvas.hidden = pane.querySelector(".tools").hidden = this.isText;
    pane.querySelector(".text").hidden = !this.isText;
    for (const button of pane.querySelectorAll("[data-mode]")) {
      button.ariaPressed = (button.dataset.mode === "text") === this.isText;
    }
    this.showTrail();
    if (this.isText) {
      this.text.box.scrollTop = row * ROW;
    } else {
      canvas.innerHTML = svg;
      this.fitWidth();
    }
    this.paint();
  }

  // It shows the selection if that is inside.
  unfold(sheet) {
    this.open(sheet);
    if (!this.isText) this.centre([...this.canvas.querySelectorAll(".node.selected, .node.holds")]);
  }

  showTrail() {
    const steps = (this.sheet && !this.prefersText ? this.path(this.sheet) : []).flatMap((sheet) => {
      const button = element("button", "", this.stage.sheets[sheet].title);
      button.onclick = () => {
        const inner = this.path(this.sheet).find((each) => this.stage.sheets[each].parent === sheet);
        this.open(sheet);
        if (inner && !this.isText) this.centre([this.foldOf(inner)]);
      };
      return ["›", button];
    });
    const remark = this.isText && steps.length ? " is not laid out; --unfold draws it" : "";
    this.pane.querySelector(".trail").replaceChildren(...steps.slice(1), remark);
  }

  foldOf(inner) {
    return this.canvas.querySelector(`.f${this.stage.sheets[this.sheet].folds.indexOf(inner)}`);
  }

  get picture() {
    return this.canvas.querySelector("svg");
  }

  whole() {
    const { width, height } = this.picture.viewBox.baseVal;
    const { offsetWidth, offsetHeight } = this.canvas;
    return Math.min((offsetWidth - 2) / width, (offsetHeight - 2) / height, LARGEST_FITTED);
  }

  // An overview. Going to a node then zooms in, unless the reader has chosen a scale.
  fitWidth() {
    const fitting = (this.canvas.offsetWidth - 14) / this.picture.viewBox.baseVal.width;
    this.zoom(Math.max(SMALLEST_FITTED, Math.min(fitting, LARGEST_FITTED)));
    this.isZoomedByHand = false;
    this.centre([...this.canvas.querySelectorAll(".node")].slice(0, 20));
    this.canvas.scrollTop = 0;
  }

  zoomByHand(scale, pointer) {
    this.zoom(scale, pointer);
    this.isZoomedByHand = true;
  }

  // The point under the pointer, or else the middle, stays where it is.
  zoom(scale, pointer) {
    const { canvas, picture } = this;
    const box = canvas.getBoundingClientRect();
    const [x, y] = pointer ? [pointer.x, pointer.y] : [box.x + box.width / 2, box.y + box.height / 2];
    const before = picture.getBoundingClientRect();
    this.scale = Math.max(0.01, Math.min(scale, 4));
    picture.style.width = `${picture.viewBox.baseVal.width * this.scale}px`;
    picture.style.height = `${picture.viewBox.baseVal.height * this.scale}px`;
    const after = picture.getBoundingClientRect();
    const growth = after.width / before.width;
    canvas.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
  }

  // The first of the nodes comes into view, with as many of the others as fit.
  centre(nodes) {
    const view = this.canvas.getBoundingClientRect();
    let around;
    for (const { left, top, right, bottom } of nodes.map((node) => node.getBoundingClientRect())) {
      around ??= { left, top, right, bottom };
      const wider = {
        left: Math.min(left, around.left),
        top: Math.min(top, around.top),
        right: Math.max(right, around.right),
        bottom: Math.max(bottom, around.bottom),
      };
      const fits = wider.right - wider.left < view.width - 30 && wider.bottom - wider.top < view.height - 30;
      if (fits) around = wider;
    }
    if (!around) return;
    this.canvas.scrollBy(
      (around.left + around.right - view.left - view.right) / 2,
      (around.top + around.bottom - view.top - view.bottom) / 2,
    );
  }

  // The rows worth going to: operations before constants, and those on this sheet first.
  stops(rows) {
    const { homes, rows: texts } = this.stage;
    const isConstant = (row) => / = (constant|undefined)\(\)/.test(texts[row]);
    const order = (row) => 2 * isConstant(row) + (homes[row] !== this.sheet);
    return rows.filter((row) => homes[row] >= 0).sort((one, other) => order(one) - order(other));
  }

  mark(rows, current = -1, fact = -1) {
    Object.assign(this, { rows, current, fact });
    this.paint();
  }

  paint() {
    const { canvas, stage, current } = this;
    if (this.isText) return this.text.mark(this.rows, current);
    const rows = new Set(this.rows);
    const sheets = new Set(this.rows.map((row) => stage.homes[row]));
    const holders = new Set([...sheets].flatMap((sheet) => this.path(sheet)));
    for (const node of canvas.querySelectorAll(".node, .frame")) {
      const row = numberIn(node, "r");
      const isSelected = rows.has(row) || (this.fact >= 0 && numberIn(node, "j") === this.fact);
      const constants = [...node.classList].filter((name) => /^c\d+$/.test(name));
      const holds =
        holders.has(stage.sheets[this.sheet].folds[numberIn(node, "f")]) ||
        constants.some((name) => Number(name.slice(1)) === current);
      node.classList.toggle("selected", isSelected);
      node.classList.toggle("holds", holds && !isSelected);
      node.classList.toggle("current", row >= 0 && row === current);
    }
    for (const edge of canvas.querySelectorAll(".edge")) {
      edge.classList.toggle("near", edge.matches(`.t${current}, .h${current}, .j${this.fact}`));
    }
  }

  reveal(row) {
    const { canvas } = this;
    const home = this.stage.homes[row];
    const selector = `.node.r${row}, .node.c${row}`;
    const isShown = home === this.sheet || (!this.isText && canvas.querySelector(selector));
    if (!this.prefersText && !isShown && home >= 0) this.open(home);
    if (this.isText) return this.text.reveal(row);
    if (!this.isZoomedByHand && this.scale < SMALLEST_LEGIBLE) this.zoom(SMALLEST_LEGIBLE);
    this.centre([...canvas.querySelectorAll(selector), ...canvas.querySelectorAll(".node.selected")]);
  }

  save(format) {
    const sheet = this.stage.sheets[this.sheet];
    const picture = Object.assign(element("div", ""), { innerHTML: sheet.svg }).querySelector("svg");
    const text = format === "dot" ? sheet.dot : new XMLSerializer().serializeToString(picture);
    const href = URL.createObjectURL(new Blob([text]));
    Object.assign(element("a", ""), { href, download: `${this.fileName}.${format}` }).click();
  }
}
