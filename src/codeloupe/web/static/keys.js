// The keyboard. What is bound here is what `?` lists. Keys do nothing while you type, or while a dialog is open.

import { element, openDialog } from "./dom.js";

const SWITCH = "codeloupe.letterKeys";
const NAMES = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };
const bindings = [];

/** `keys` is one `KeyboardEvent.key` or several. An action that returns false leaves the key to the browser. */
export function bindKey(keys, description, action) {
  bindings.push({ keys: [keys].flat(), description, action });
}

const lettersAreOn = () => localStorage.getItem(SWITCH) !== "off";

function listKeys() {
  const rows = bindings.flatMap(({ keys, description }) => [
    element("dt", {}, ...keys.map((key) => element("kbd", {}, NAMES[key] ?? key))),
    element("dd", {}, description),
  ]);
  const toggle = element("input", { type: "checkbox" });
  toggle.checked = lettersAreOn();
  toggle.addEventListener("change", () => localStorage.setItem(SWITCH, toggle.checked ? "on" : "off"));
  const label = element("label", { class: "muted" }, toggle, " Use single-letter keys");
  openDialog({ id: "key-list", "aria-label": "Keys" }, element("h2", {}, "Keys"), element("dl", {}, ...rows), label);
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.closest?.("input:not([type=checkbox]), textarea, select, dialog")) return;
  if (/^[a-z]$/i.test(event.key) && !lettersAreOn()) return;
  if (bindings.some(({ keys, action }) => keys.includes(event.key) && action(event) !== false)) event.preventDefault();
});

bindKey("?", "List these keys", listKeys);
