// Shows or hides blame, and stays at the lines that are in view. The first of them always has its label.

import { bindKey } from "../keys.js";
import { content, coveredHeight, lineBelow, rowAt, source } from "./rows.js";

const button = document.querySelector('[data-git="blame"]');

function isInView(row) {
  const { top, bottom } = row.getBoundingClientRect();
  return bottom > coveredHeight() && top < innerHeight;
}

// The address may have changed since the page was made: a line was chosen, or the link pinned.
function aim() {
  const url = new URL(location);
  if (button.ariaCurrent) url.searchParams.delete("a");
  else url.searchParams.set("a", "true");
  if (![...source.querySelectorAll(".selected")].some(isInView)) {
    // An anchor comes to rest a fifth of the way down the window, so that is where the line is taken from.
    const isAtStart = !scrollY && !document.querySelector(".further[rel=prev]");
    const line = isAtStart ? "" : lineBelow(coveredHeight() + innerHeight / 5);
    url.searchParams.delete("h");
    if (line) url.searchParams.set("fi", line);
    else url.searchParams.delete("fi");
    url.hash = line;
  }
  url.searchParams.set("content", content);
  button.href = url;
}

function labelTopLine() {
  const pinned = document.getElementById("pinned-scopes").lastElementChild;
  const top = pinned?.getBoundingClientRect().bottom ?? coveredHeight();
  source.querySelector(".blame.topmost")?.classList.remove("topmost");
  rowAt(lineBelow(top + rowAt(lineBelow(top)).offsetHeight * 0.75)).querySelector(".blame")?.classList.add("topmost");
}

if (source.closest(".blamed")) {
  addEventListener("scroll", labelTopLine, { passive: true });
  labelTopLine();
}
if (button) {
  button.addEventListener("click", aim);
  bindKey("b", "Show or hide blame", () => button.click());
}
