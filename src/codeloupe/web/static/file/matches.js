// Steps through the lines that match the query in the address, or else through the names kept highlighted.

import { bindKey } from "../keys.js";
import { choose, goTo } from "./anchors.js";
import { keptNames } from "./occurrences.js";
import { coveredHeight, lineBelow, lineOf, reveal, rowAt, source } from "./rows.js";

const counter = document.getElementById("match-count");
const linesOf = (nodes) => [...new Set([...nodes].map(lineOf))];
const matching = linesOf(source.querySelectorAll(".match"));

function count(line) {
  source.querySelector(".current")?.classList.remove("current");
  if (!matching.includes(line)) return;
  rowAt(line).classList.add("current");
  const number = matching.indexOf(line) + 1 + Number(counter.dataset.passed);
  counter.textContent = `${number.toLocaleString("en")} of ${Number(counter.dataset.total).toLocaleString("en")}`;
}

/** The selected line if it is in view; otherwise a place just above the view. */
function currentLine() {
  const selected = source.querySelector(".selected");
  const box = selected?.getBoundingClientRect();
  return box && box.bottom > 0 && box.top < innerHeight ? lineOf(selected) : lineBelow(coveredHeight()) - 0.5;
}

function step(forwards, ofQuery = counter && !keptNames().length) {
  const lines = ofQuery ? matching : linesOf(keptNames());
  const from = currentLine();
  let line = forwards ? lines.find((each) => each > from) : lines.findLast((each) => each < from);
  line ??= ofQuery ? Number(counter.dataset[forwards ? "next" : "previous"]) : lines.at(forwards ? 0 : -1);
  if (!line) return false;
  if (!rowAt(line)) return goTo(line);
  choose(line);
  count(line);
  reveal(rowAt(line).querySelector(ofQuery ? "mark" : "[data-kept]") ?? rowAt(line).firstChild);
}

bindKey("n", "Next match or highlight", () => step(true));
bindKey(["p", "N"], "Previous match or highlight", () => step(false));
document.getElementById("next-match")?.addEventListener("click", () => step(true, true));
document.getElementById("previous-match")?.addEventListener("click", () => step(false, true));

const selected = source.querySelector(".selected");
if (selected) count(lineOf(selected));
