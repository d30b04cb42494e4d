// Results as you type. The server renders them; the old ones stay until the new ones are here.
// Typing rewrites the history entry, and after a pause or Enter the next change adds one.

import { element } from "./dom.js";
import { stepThroughHits } from "./hits.js";
import { bindKey } from "./keys.js";
import { Latest, parsed } from "./latest.js";
import { url } from "./urls.js";

const TYPING_MS = 35;
const FILTERS_MS = 200;
const PAUSE_MS = 1500;
const PROGRESS_MS = 1000;
const CONTEXT_STEP = 3;
const ADVANCED = "codeloupe.advanced";

const $ = (id) => document.getElementById(id);
const form = $("search-form");
const results = new Latest();
const filters = new Latest();
const timers = {};
let isSettled = true;

function later(name, delay, action) {
  clearTimeout(timers[name]);
  timers[name] = setTimeout(action, delay);
}

const asked = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value)).toString();

function load(query, shown = () => {}) {
  for (const name of ["typing", "filters", "progress"]) clearTimeout(timers[name]);
  filters.cancel();
  $("view").setAttribute("aria-busy", true);
  results.get(`${url(["part/results"])}?${query}`, "text", (markup) => {
    $("view").replaceWith(parsed(markup));
    document.title = $("view").dataset.title;
    $("announcement").textContent = document.querySelector("p.pagetitle")?.textContent ?? "";
    shown();
    followUp();
  }, (message) => {
    $("view").removeAttribute("aria-busy");
    $("view").querySelector(".failure")?.remove();
    $("view").prepend(element("p", { class: "notice error failure", role: "alert" }, `${message} This page is out of date.`));
  });
}

/** Fetches what a view came without: the counts of its filters, or how indexing goes on. */
function followUp() {
  const source = $("filters")?.dataset.source;
  if (source) later("filters", FILTERS_MS, () => filters.get(source, "text", showFilters));
  if (document.querySelector("[data-busy]")) later("progress", PROGRESS_MS, () => load(asked()));
}

function showFilters(markup) {
  $("filters").replaceWith(parsed(markup));
  const { total } = $("filters").dataset;
  if ($("total").textContent.endsWith("+") && parseInt(total) >= parseInt($("total").textContent)) $("total").textContent = total;
}

function search({ typing }) {
  const fields = asked();
  clearTimeout(timers.pause);
  load(typing ? `${fields}&typing=1` : fields, () => {
    const address = new URL($("view").dataset.address, location);
    const isNew = isSettled && address.search !== history.state?.query;
    history[isNew ? "pushState" : "replaceState"]({ fields, query: address.search }, "", address);
    isSettled = !typing;
    later("pause", PAUSE_MS, () => (isSettled = true));
    scrollTo(0, 0);
  });
}

function fill(fields) {
  const given = new URLSearchParams(fields);
  for (const field of form.elements) {
    if (!field.name || field.type === "hidden") continue;
    if (field.options) for (const option of field.options) option.selected = given.getAll(field.name).includes(option.value);
    else if (["radio", "checkbox"].includes(field.type)) field.checked = (given.get(field.name) ?? "") === field.value;
    else field.value = given.get(field.name) ?? "";
  }
  $("full-twin").value = $("full").value;
}

function showMoreContext(button) {
  const lines = button.closest("tr").querySelector("code.con");
  button.dataset.reach = Number(button.dataset.reach ?? 0) + CONTEXT_STEP;
  (button.latest ??= new Latest()).get(`${button.dataset.context}&context=${button.dataset.reach}`, "text", (markup) => {
    const focused = lines.contains(document.activeElement) && document.activeElement.href;
    const links = lines.querySelectorAll(".all, .commit");
    lines.innerHTML = markup;
    lines.append(...links);
    [...lines.children].find((line) => line.href === focused)?.focus({ preventScroll: true });
  }, (message) => lines.append(element("span", { class: "problem", role: "alert" }, message)));
}

document.addEventListener("input", ({ target }) => {
  if (target.form !== form) return;
  if (target.id === "full") $("full-twin").value = target.value;
  if (target.id === "full-twin") $("full").value = target.value;
  const typing = target.type === "text";
  if (!typing) isSettled = true;
  later("typing", typing ? TYPING_MS : 0, () => search({ typing }));
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  search({ typing: false });
});
form.querySelector(".switches").addEventListener("click", (event) => event.detail && setTimeout(() => $("full").focus()));
$("full").addEventListener("keydown", (event) => {
  if (event.key === "ArrowDown" && !event.isComposing && stepThroughHits(1) !== false) event.preventDefault();
});
addEventListener("popstate", ({ state }) => {
  if (!state) return;
  clearTimeout(timers.pause);
  isSettled = true;
  fill(state.fields);
  load(state.query.slice(1));
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-context]");
  if (button) showMoreContext(button);
});
bindKey("x", "More context around the hits of this file", () => {
  const button = (document.activeElement.closest(".hit") ?? document).querySelector("[data-context]");
  return button ? showMoreContext(button) : false;
});

$("project-filter")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.toLowerCase();
  const fits = (option) => [option.value, option.parentElement.label ?? ""].some((text) => text.toLowerCase().includes(wanted));
  for (const option of $("project").options) option.hidden = !option.selected && !fits(option);
});
// Those who like the six boxes keep them.
if (localStorage.getItem(ADVANCED)) $("advanced").open = true;
$("advanced").firstElementChild.addEventListener("click", () => localStorage.setItem(ADVANCED, $("advanced").open ? "" : "open"));

const first = new URL($("view").dataset.address, location);
for (const [name, value] of new URLSearchParams(location.search)) {
  if (["start", "cursor"].includes(name)) first.searchParams.set(name, value);
}
history.replaceState({ fields: asked(), query: first.search }, "");
followUp();
// What was typed before this script arrived.
if ($("full").value !== $("full").defaultValue.replace(/[\r\n]/g, "")) search({ typing: true });
