// Where a name leads. The index knows nothing of an old revision's lines, so there a name is looked up by its spelling.

import { url } from "../urls.js";
import { columnOf, coveredHeight, lineOf, source } from "./rows.js";

const { project, branch } = source.dataset;
const place = decodeURIComponent(source.dataset.place);
export const isIndexed = "isIndexed" in source.dataset;

const positionOf = (name) => ({ line: lineOf(name), column: columnOf(name), branch });

export const pageAbout = (route, name, more = {}) => url([route, place], { ...positionOf(name), ...more });
export const searchFor = (parameters) => url(["search"], { ...parameters, project, branch });
export const pageOf = ({ project, path, line }) => url(["xref", project, path], { branch, fi: line }, line);
export const isInThisFile = ({ project, path }) => `${project}/${path}` === place;

export function definitionAddress(name) {
  if (isIndexed) return pageAbout("def", name);
  return url(["xref", place], { ...positionOf(name), r: new URLSearchParams(location.search).get("r") });
}

const known = new WeakMap();

/** A promise of the name's definitions as `/api/definitions` gives them, or of null. */
export function definitionsOf(name) {
  if (!isIndexed || name.matches(".prefix")) return Promise.resolve(null);
  if (!known.has(name)) {
    const reply = fetch(url(["api", "definitions"], { path: place, ...positionOf(name), limit: 4 }));
    known.set(name, reply.then((response) => (response.ok ? response.json() : null)).catch(() => null));
  }
  return known.get(name);
}

/** A promise of a definition's first lines as coloured HTML, or of null. */
export function previewOf({ project, path, preview, preview_line: from }) {
  const reply = fetch(url(["excerpt", project, path], { from, to: from + preview.length - 1, branch }));
  return reply.then((response) => (response.ok ? response.text() : null)).catch(() => null);
}

/** Puts a popup under a name, or above it if there is no room. It grows away from the name, by about `growth`. */
export function showBeside(name, popup, growth = 0) {
  document.body.append(popup);
  const box = name.getBoundingClientRect();
  const needed = popup.offsetHeight + growth + 12;
  const goesUp = box.bottom + needed > innerHeight && box.top - needed > coveredHeight() / 2;
  popup.classList.toggle("above", goesUp);
  popup.style.top = `${scrollY + (goesUp ? box.top - 6 : box.bottom + 6)}px`;
  keepInWindow(popup, box.left - 10);
}

/** Moves a popup only sideways, so that what the pointer aims at stays under it. */
export function keepInWindow(popup, left = popup.getBoundingClientRect().left) {
  const most = document.documentElement.clientWidth - popup.offsetWidth - 8;
  popup.style.left = `${scrollX + Math.max(8, Math.min(left, most))}px`;
}
