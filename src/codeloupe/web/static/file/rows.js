// The lines on the page, which may be only a part of the file.

export const source = document.getElementById("src");
export const rows = [...source.querySelectorAll(".row")];
export const lineOf = (node) => Number(node.closest(".row").firstChild.name);
export const firstLine = lineOf(rows[0]);
export const totalLines = Number(source.dataset.lines);
/** Names what is shown. Every further question passes it on, and is refused with 409 once the file has changed. */
export const { content } = source.dataset;
export const isPart = rows.length < totalLines;
export const rowAt = (line) => rows[line - firstLine];

/** The nodes of a row that hold its text: not its number, and not its blame. */
const textNodesOf = (row) => [...row.childNodes].slice(1).filter((node) => !node.matches?.(".blame"));

/** From 1, in code points. */
export function columnOf(node) {
  const row = node.closest(".row");
  const before = new Range();
  before.setStartBefore(textNodesOf(row)[0]);
  before.setEndBefore(node);
  return [...before.toString()].length + 1;
}

/** How much of the window's top the bars that stick there cover. */
export function coveredHeight() {
  const head = document.querySelector(".file-head");
  const style = getComputedStyle(head);
  return style.position === "sticky" ? parseFloat(style.top) + head.offsetHeight : 0;
}

/** The first line that ends below `y` in the window. Blocks are searched first, so that none is laid out for it. */
export function lineBelow(y) {
  const isBelow = (node) => node.getBoundingClientRect().bottom > y;
  const block = [...source.querySelector("pre").children].find(isBelow);
  return lineOf((block && [...block.children].find(isBelow)) ?? rows.at(-1));
}

/** Scrolls to an element of a row, unless it is well in view. */
export function reveal(node) {
  const { top, bottom } = node.getBoundingClientRect();
  const isInView = top > coveredHeight() + 60 && bottom < innerHeight - 40;
  node.scrollIntoView({ block: isInView ? "nearest" : "center", inline: "nearest" });
}
