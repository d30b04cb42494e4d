// Opens a caller's callers, or a value's operands or users, in place. The server renders each level.

import { element } from "./dom.js";
import "./hits.js";
import { bindKey } from "./keys.js";

const page = document.querySelector(".nav-page");

/** Recursion and loops lead back to where they began. What already stands on the way here is not opened again. */
function markCycles(level) {
  const above = new Set([page.dataset.key]);
  for (let item = level.closest("li"); item; item = item.parentElement.closest("li")) {
    above.add(item.querySelector(".nav-expand").dataset.key);
  }
  for (const button of level.querySelectorAll(".nav-expand")) {
    if (!above.has(button.dataset.key)) continue;
    button.disabled = true;
    button.title = button.ariaLabel = "Already shown above: this closes a cycle";
  }
}

async function fetchLevel(address) {
  const level = element("div", { class: "nav-nested" });
  try {
    const response = await fetch(address);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    level.innerHTML = await response.text();
  } catch (error) {
    level.dataset.failed = "";
    level.append(element("p", { class: "nav-none", role: "alert" }, `This could not be loaded: ${error.message}.`));
  }
  return level;
}

page?.addEventListener("click", async ({ target }) => {
  const button = target.closest(".nav-expand");
  if (!button || button.ariaBusy === "true") return;
  const item = button.closest("li");
  const opens = button.ariaExpanded !== "true";
  let level = item.querySelector(":scope > .nav-nested");
  if (opens && (!level || "failed" in level.dataset)) {
    level?.remove();
    button.ariaBusy = "true";
    item.append((level = await fetchLevel(button.dataset.address)));
    button.ariaBusy = "false";
    markCycles(level);
  }
  level.hidden = !opens;
  button.ariaExpanded = String(opens);
});

if (page?.querySelector(".nav-expand")) {
  bindKey("x", "Open or close the next level under this hit", () => {
    const button = document.activeElement.closest("li")?.querySelector(":scope > * > .nav-expand");
    return button ? button.click() : false;
  });
}
