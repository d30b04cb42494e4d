// A folder's keys.

import { bindKey } from "./keys.js";

const names = [...document.querySelectorAll("#dirlist .name > a:first-child")];

function step(by) {
  const at = names.indexOf(document.activeElement);
  names[at < 0 ? 0 : Math.max(0, Math.min(at + by, names.length - 1))]?.focus();
}

bindKey("j", "Next file", () => step(1));
bindKey("k", "Previous file", () => step(-1));
bindKey("u", "The folder above", () => document.querySelector("#dirlist [rel=up]")?.click());
