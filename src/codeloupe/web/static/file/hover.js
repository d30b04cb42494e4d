// What the pointer does over a name: its other occurrences light up, and after a pause its definition is shown.

import { element } from "../dom.js";
import { bindKey } from "../keys.js";
import { isMenuOpen } from "./menu.js";
import { NAMES, dropKept, light, toggleKept } from "./occurrences.js";
import { CHANGED, definitionAddress, definitionsOf, previewOf, showBeside } from "./places.js";
import { source } from "./rows.js";

const PAUSE_MS = 450;
let pointed = null;
let timer;

function hidePreview() {
  clearTimeout(timer);
  document.getElementById("name-preview")?.remove();
}

async function previewParts(name) {
  const found = await definitionsOf(name);
  if (found === CHANGED) return [element("header", {}, "This file has changed. A click reloads it.")];
  const best = found?.best ? found.locations[0] : null;
  const markup = best && (await previewOf(best));
  if (!markup || markup === CHANGED) return null;
  const others = found.best > 1 ? `, and ${found.best - 1} more` : "";
  const text = element("pre", { class: "code" });
  text.innerHTML = markup;
  const rest = best.last_line + 1 - best.preview_line - best.preview.length;
  if (rest > 0) text.append(element("span", { class: "muted" }, `\n… to line ${best.last_line}`));
  return [element("header", {}, `${best.kind} · ${best.path}:${best.line}${others}`), text];
}

async function preview(name) {
  const parts = await previewParts(name);
  if (!parts || pointed !== name || isMenuOpen()) return;
  hidePreview();
  showBeside(name, element("div", { id: "name-preview", class: "popup", role: "tooltip" }, ...parts));
}

function point(name) {
  if (name === pointed) return;
  pointed = name;
  hidePreview();
  light(name);
  if (!name || name.matches(".prefix, [data-definition-place=def]")) return;
  timer = setTimeout(preview, PAUSE_MS, name);
  // So that a new tab, too, opens on the very definition.
  name.href = definitionAddress(name);
}

source.addEventListener("mouseover", (event) => point(event.buttons ? null : event.target.closest(NAMES)));
source.addEventListener("mouseleave", () => point(null));
source.addEventListener("click", hidePreview);
addEventListener("scroll", hidePreview, { passive: true });

const onName = (action) => (event) => {
  const name = pointed ?? document.activeElement.closest(`#src :is(${NAMES})`);
  return name ? action(name, event) : false;
};
// The digits are OpenGrok's.
bindKey("1", "The menu of the name under the pointer", onName((name) => name.click()));
bindKey(["2", "3", "4"], "Keep that name highlighted", onName((name, { key }) => toggleKept(name, key - 2)));
bindKey("5", "Drop all highlights", dropKept);
