// Shows or hides blame, and stays at the lines that are in view.

import { bindKey } from "../keys.js";
import { coveredHeight, lineBelow, source } from "./rows.js";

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
  button.href = url;
}

if (button) {
  button.addEventListener("click", aim);
  bindKey("b", "Show or hide blame", () => button.click());
}
