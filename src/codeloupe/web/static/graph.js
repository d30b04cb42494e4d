// Zooms the graph, and lights up a block together with its edges and its text.

const pane = document.querySelector(".graph-drawing");
const code = document.querySelector(".graph-code");
const drawing = pane.querySelector("svg");
const { width, height } = drawing.viewBox.baseVal;

// Below this, names cannot be read, so a wide graph opens scrolled rather than smaller.
const LEGIBLE = 0.75;
const STEP = 1.3;
let scale = 1;

/** Keeps the middle of the pane where it is. */
function zoom(wanted) {
  const across = (pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth;
  const down = pane.scrollTop && (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight;
  scale = Math.min(Math.max(wanted, Math.min(fitting(), 0.2)), 3);
  drawing.setAttribute("width", Math.floor(width * scale));
  drawing.setAttribute("height", Math.floor(height * scale));
  pane.scrollTo(across * pane.scrollWidth - pane.clientWidth / 2, down * pane.scrollHeight - pane.clientHeight / 2);
}

const fitting = () => Math.min(pane.clientWidth / width, pane.clientHeight / height, 1);

for (const button of document.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => zoom({ in: scale * STEP, out: scale / STEP, fit: fitting() }[button.dataset.zoom]));
}

let lit = null;

function light({ target, currentTarget }) {
  const block = (target.closest("[data-block]") ?? target.querySelector(":scope > .cfg-block"))?.dataset.block;
  if (block === undefined || block === lit || target === drawing) return;
  lit = block;
  for (const node of document.querySelectorAll(".graph-lit")) node.classList.remove("graph-lit");
  for (const node of document.querySelectorAll(`[data-block="${block}"], [data-from="${block}"], [data-to="${block}"]`)) {
    node.classList.add("graph-lit");
  }
  const other = currentTarget === pane ? code : pane;
  if (other?.offsetParent) reveal(other, other.querySelector("[data-block].graph-lit"));
}

/** Scrolls only `area`, and only if `node` is not already in view. */
function reveal(area, node) {
  const [outer, inner] = [area, node].map((each) => each.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    area.scrollTop += inner.top - outer.top - Math.max((outer.height - inner.height) / 2, 0);
  }
  if (area === pane && (inner.left < outer.left || inner.right > outer.right)) {
    area.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }
}

for (const area of [pane, code]) {
  area?.addEventListener("pointerover", light);
  area?.addEventListener("focusin", light);
}

// The text gives up some of its room to a wide graph.
if (code?.offsetParent) code.style.flexBasis = `clamp(24%, 100% - ${Math.ceil(width * LEGIBLE) + 20}px, 42%)`;
zoom(Math.max(Math.min(pane.clientWidth / width, 1), LEGIBLE));
const entry = drawing.querySelector(".cfg-entry");
if (entry) reveal(pane, entry);
