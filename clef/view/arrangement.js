// Hiding, enlarging and resizing the panes. `refresh(pane)` follows a change that a view must know of.

function arrange(refresh) {
  const panes = [...document.querySelectorAll(".pane")];
  for (const name of ["source", "findings", "before", "after", "schedule", "mlir"]) {
    const pane = document.getElementById(name);
    const toggle = Object.assign(element("button", "", pane.ariaLabel), { ariaPressed: true });
    toggle.onclick = () => {
      pane.hidden = !pane.hidden;
      toggle.ariaPressed = !pane.hidden;
      panes.forEach((each) => each.classList.remove("enlarged"));
      panes.forEach(refresh);
    };
    document.getElementById("toggles").append(toggle);
    pane.querySelector(".enlarge").onclick = () => {
      pane.classList.toggle("enlarged");
      panes.forEach(refresh);
    };
  }
  document.querySelectorAll(".column + .column, .pane + .pane").forEach(addGrip);
}

function addGrip(second) {
  const [start, size] = second.matches(".column") ? ["x", "width"] : ["y", "height"];
  const grip = element("div", "grip");
  const shareOf = (box) => Number(getComputedStyle(box).flexGrow);
  second.append(grip);
  grip.onpointerdown = (event) => {
    event.preventDefault();
    grip.setPointerCapture(event.pointerId);
  };
  grip.onpointermove = (event) => {
    const siblings = [...second.parentNode.children];
    const first = siblings.slice(0, siblings.indexOf(second)).findLast((each) => each.offsetWidth);
    if (!first || !grip.hasPointerCapture(event.pointerId)) return;
    const [one, other] = [first.getBoundingClientRect(), second.getBoundingClientRect()];
    const fraction = (event[start] - one[start]) / (one[size] + other[size]);
    const shares = shareOf(first) + shareOf(second);
    first.style.flexGrow = shares * Math.max(0.1, Math.min(fraction, 0.9));
    second.style.flexGrow = shares - first.style.flexGrow;
  };
}
