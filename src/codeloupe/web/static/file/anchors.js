// `#42`, `#10-20` and `#name`. An anchor in another part of a large file loads that part.

import { element, openDialog } from "../dom.js";
import { bindKey } from "../keys.js";
import { isPart, lineOf, rowAt, rows, firstLine, source, totalLines } from "./rows.js";

const parameters = new URLSearchParams(location.search);
let selected = [];
let origin = null;

function anchorInAddress() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1);
  }
}

/** The first and the last line of an anchor, or null for a name that is not on the page. */
function linesOf(anchor) {
  const numbers = /^(\d+)(?:-(\d+))?$/.exec(anchor);
  if (numbers) {
    const ends = [numbers[1], numbers[2] ?? numbers[1]].map((end) => Math.max(1, Math.min(Number(end), totalLines)));
    return ends.sort((a, b) => a - b);
  }
  const named = (name) => source.querySelector(`a[name="${CSS.escape(name)}"]`);
  const definition = named(anchor) ?? named(anchor.replace(/^@/, ""));
  if (definition) return [lineOf(definition), lineOf(definition)];
  const forge = /^L(\d+)(?:-L?(\d+))?$/.exec(anchor);
  return forge && linesOf(`${forge[1]}-${forge[2] ?? forge[1]}`);
}

function select(first, last) {
  for (const row of selected) row.classList.remove("selected");
  selected = rows.slice(Math.max(first - firstLine, 0), Math.max(last - firstLine + 1, 0));
  for (const row of selected) row.classList.add("selected");
}

export function addressOfPart(anchor, wanted = anchor) {
  const query = new URLSearchParams(location.search);
  query.delete("h");
  query.set("fi", wanted);
  return `?${query}#${encodeURIComponent(anchor)}`;
}

function follow(anchor, scrolls) {
  const lines = anchor ? linesOf(anchor) : null;
  if (lines && rowAt(lines[0])) {
    select(...lines);
    origin = lines[0];
    if (scrolls) rowAt(lines[0]).firstChild.scrollIntoView();
    return;
  }
  select(0, 0);
  const wanted = lines ? String(lines[0]) : anchor;
  if (anchor && isPart && parameters.get("fi") !== wanted) location.replace(addressOfPart(anchor, wanted));
}

/** Back should return to where the reader was, and a browser would return to the anchor. */
const rememberPlace = () => history.replaceState({ ...history.state, place: { top: scrollY } }, "");

export function goTo(anchor) {
  rememberPlace();
  if (anchorInAddress() === String(anchor)) follow(String(anchor), true);
  else location.hash = encodeURIComponent(anchor);
}

/** Puts lines into the address without moving the page. */
export function choose(first, last = first) {
  select(first, last);
  history.replaceState(null, "", `#${first === last ? first : `${first}-${last}`}`);
}

source.addEventListener("click", (event) => {
  const number = event.target.closest(".l, .hl");
  if (!number || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const line = lineOf(number);
  if (!event.shiftKey || origin === null) origin = line;
  choose(Math.min(origin, line), Math.max(origin, line));
});

addEventListener("click", ({ target }) => target.closest("a[href^='#']:not(.l, .hl)") && rememberPlace(), true);
addEventListener("hashchange", () => {
  follow(anchorInAddress(), !history.state?.place);
  if (history.state?.place) scrollTo(history.state.place);
});
const arrival = performance.getEntriesByType("navigation")[0]?.type ?? "navigate";
follow(anchorInAddress() || parameters.get("fi") || parameters.get("h"), arrival === "navigate");

bindKey("g", "Go to a line or a name", () => {
  const field = element("input", { class: "field", placeholder: "Line, range or name", "aria-label": "Line, range or name" });
  const form = element("form", { method: "dialog" }, field);
  form.addEventListener("submit", () => field.value.trim() && goTo(field.value.trim()));
  openDialog({ id: "line-dialog" }, form);
});
