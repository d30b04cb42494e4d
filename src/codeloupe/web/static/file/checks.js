// An IR test's check lines: folding them, and the menu of a FileCheck prefix.

import { bindKey } from "../keys.js";
import { coveredHeight, firstLine, lineBelow, rows, source } from "./rows.js";

const MOST_RUN_LINES = 8;
const fold = document.getElementById("fold-checks");

/** Folds or unfolds, and keeps the code in view where it is. `prefix` names check lines that stay. */
function setFolded(isFolded, prefix = null) {
  fold.checked = wasFolded;
  const steady = rows.slice(lineBelow(coveredHeight()) - firstLine).find((row) => !row.matches(".check"));
  const top = steady?.getBoundingClientRect().top;
  for (const row of source.querySelectorAll(".check")) {
    row.classList.toggle("unfolded", prefix !== null && row.querySelector(".prefix")?.dataset.prefix === prefix);
  }
  fold.checked = wasFolded = isFolded;
  if (steady && scrollY) scrollBy(0, steady.getBoundingClientRect().top - top);
}

let wasFolded = fold?.checked;

export function prefixChoices(name) {
  const { prefix } = name.dataset;
  const { runs, first } = document.querySelector(`.prefixes [data-prefix="${prefix}"]`).dataset;
  const runLines = runs.split(" ").filter(Boolean).slice(0, MOST_RUN_LINES);
  return [
    ...runLines.map((line, at) => [`Go to RUN line ${line}`, at ? "" : "r", `#${line}`]),
    first && ["Go to the first check", "d", `#${first}`],
    first && fold && !name.matches(".dead") && ["Fold all other checks", "o", () => setFolded(true, prefix)],
  ];
}

if (fold) {
  fold.addEventListener("change", () => setFolded(fold.checked));
  bindKey("c", "Fold or unfold the check lines", () => fold.click());
}
