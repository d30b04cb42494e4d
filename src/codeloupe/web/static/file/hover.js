// What the pointer does over a name: its other occurrences light up, and after a pause come its signature, type and doc.

import { element } from "../dom.js";
import { bindKey } from "../keys.js";
import { isMenuOpen } from "./menu.js";
import { NAMES, dropKept, isIr, light, toggleKept } from "./occurrences.js";
import { CHANGED, definitionAddress, definitionsOf, describe, previewOf, showBeside, whyUnanswered } from "./places.js";
import { source } from "./rows.js";

const PAUSE_MS = 450;
let pointed = null;
let timer;
let asking = null;

/** The server drops a question that nobody waits for, so a page has at most one under way. */
function hidePreview() {
  clearTimeout(timer);
  asking?.abort();
  document.getElementById("name-preview")?.remove();
}

const isDefinition = (name) => name.matches("[data-definition-place=def]");

function typeRows({ type, best, locations }) {
  const label = best && ["function", "method"].includes(locations[0].kind) ? "Returns: " : "Type: ";
  return type ? [element("p", {}, element("span", { class: "muted" }, label), element("code", {}, type))] : [];
}

/** A definition's first lines, in colour. */
async function opening(definition, signal) {
  const markup = await previewOf(definition, signal);
  if (!markup || markup === CHANGED) return null;
  const text = element("pre", { class: "code" });
  text.innerHTML = markup;
  const rest = definition.last_line + 1 - definition.preview_line - definition.preview.length;
  if (rest > 0) text.append(element("span", { class: "muted" }, `\n… to line ${definition.last_line}`));
  return text;
}

async function previewParts(name, signal) {
  const found = await definitionsOf(name, signal);
  if (!found) return [];
  if (found === CHANGED) return [element("header", {}, "This file has changed. A click reloads it.")];
  const best = found.best ? found.locations[0] : null;
  // At a definition, all else is on the page already.
  if (isDefinition(name)) return typeRows(found);
  if (!best) return [element("header", {}, whyUnanswered(found)), ...typeRows(found)];
  const others = found.best > 1 ? `, and ${found.best - 1} more` : "";
  const { doc } = best;
  // Where no comment says what it does, its first lines must.
  const code = doc ? null : await opening(best, signal);
  return [
    element("header", {}, describe(best) + others),
    code ?? element("pre", { class: "signature" }, best.signature),
    ...typeRows(found),
    ...(doc ? [element("p", { class: "doc" }, doc)] : []),
  ];
}

async function preview(name) {
  const { signal } = (asking = new AbortController());
  const parts = await previewParts(name, signal);
  if (!parts.length || signal.aborted || isMenuOpen()) return;
  showBeside(name, element("div", { id: "name-preview", class: "popup", role: "tooltip" }, ...parts));
}

function point(name) {
  if (name === pointed) return;
  pointed = name;
  hidePreview();
  light(name);
  if (!name || name.matches(".prefix") || (isIr && isDefinition(name))) return;
  if (!isMenuOpen()) timer = setTimeout(preview, PAUSE_MS, name);
  // So that a new tab, too, opens on the very definition.
  if (!isDefinition(name)) name.href = definitionAddress(name);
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
