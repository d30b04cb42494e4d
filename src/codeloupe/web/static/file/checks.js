// A lit test's check lines: folding them, and the menu of a FileCheck prefix.

import { recall, remember } from "../entry.js";
import { bindKey } from "../keys.js";
import { coveredHeight, firstLine, lineBelow, rows, source } from "./rows.js";

const fold = document.getElementById("fold-checks");
let folded = { isFolded: false, prefix: null };

/** Folds or unfolds, and keeps the code in view where it is. `prefix` names check lines that stay. */
function setFolded(isFolded, prefix = null) {
  fold.checked = folded.isFolded; // The box may have been clicked already.
  const steady = rows.slice(lineBelow(coveredHeight()) - firstLine).find((row) => !row.matches(".check"));
  const top = steady?.getBoundingClientRect().top;
  for (const row of source.querySelectorAll(".check")) {
    row.classList.toggle("unfolded", prefix !== null && row.querySelector(".prefix")?.dataset.prefix === prefix);
  }
  fold.checked = isFolded;
  folded = { isFolded, prefix };
  if (steady && scrollY) scrollBy(0, steady.getBoundingClientRect().top - top);
}

export function prefixChoices(name) {
  const { prefix } = name.dataset;
  const { runs, first } = document.querySelector(`.prefixes [data-prefix="${prefix}"]`).dataset;
  const runLines = runs.split(" ").filter(Boolean);
  return [
    first && ["Go to the first check", "d", `#${first}`],
    first && fold && !name.matches(".dead") && ["Fold all other checks", "o", () => setFolded(true, prefix)],
    ...runLines.map((line, at) => [`Go to RUN line ${line}`, at ? "" : "r", `#${line}`]),
  ];
}

if (fold) {
  remember("folded", () => folded);
  if (recall("folded")?.isFolded) setFolded(true, recall("folded").prefix);
  fold.addEventListener("change", () => setFolded(fold.checked));
  bindKey("c", "Fold or unfold the check lines", () => fold.click());
}
