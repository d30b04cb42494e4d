// A folder's keys, and its README's anchors.

import { bindKey } from "./keys.js";

const names = [...document.querySelectorAll("#dirlist .name > a:first-child")];

function step(by) {
  const at = names.indexOf(document.activeElement);
  names[at < 0 ? 0 : Math.max(0, Math.min(at + by, names.length - 1))]?.focus();
}

bindKey("j", "Next file", () => step(1));
bindKey("k", "Previous file", () => step(-1));
bindKey("u", "The folder above", () => document.querySelector("#dirlist [rel=up]")?.click());

// A README's anchors have a prefix, which a link written for a forge lacks.
function followAnchor() {
  document.getElementById(`readme-${decodeURIComponent(location.hash.slice(1)).toLowerCase()}`)?.scrollIntoView();
}

if (location.hash && performance.getEntriesByType("navigation")[0]?.type === "navigate") followAnchor();
