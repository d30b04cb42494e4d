// Where a name leads. The index knows nothing of an old revision's lines, so there a name is looked up by its spelling.

import { url } from "../urls.js";
import { columnOf, content, coveredHeight, lineOf, source } from "./rows.js";

const { project, branch, revision } = source.dataset;
const place = decodeURIComponent(source.dataset.place);
export const isIndexed = "isIndexed" in source.dataset;

const positionOf = (name) => ({ line: lineOf(name), column: columnOf(name), branch, content });

export const pageAbout = (route, name, more = {}) => url([route, place], { ...positionOf(name), ...more });
export const searchFor = (parameters) => url(["search"], { ...parameters, project, branch });
export const pageOf = ({ project, path, line }) => url(["xref", project, path], { branch, fi: line }, line);
export const isInThisFile = ({ project, path }) => `${project}/${path}` === place;

export const definitionAddress = (name, more = {}) => pageAbout("def", name, { r: isIndexed ? null : revision, ...more });

/** The reply to a question about this page: CHANGED if the file has changed, and null if there is none. */
export const CHANGED = Symbol();
async function ask(address, form, signal) {
  const response = await fetch(address, { signal }).catch(() => null);
  return response?.status === 409 ? CHANGED : response?.ok ? response[form]().catch(() => null) : null;
}

/** The name's definitions as `/api/definitions` gives them. They are not kept, since other files change too. */
export async function definitionsOf(name, signal) {
  if (!isIndexed || name.matches(".prefix")) return null;
  return ask(url(["api", "definitions"], { path: place, ...positionOf(name), limit: 4 }), "json", signal);
}

/** Why none of those definitions is the answer. */
export function whyUnanswered({ is_external, origin, locations }) {
  if (is_external) return `From outside the index${origin ? `: ${origin}` : ""}`;
  return locations.length ? "Not resolved: any of its namesakes would be a guess" : "No definition is in the index";
}

export const describe = ({ kind, path, line, basis }) => `${kind} · ${path}:${line}${basis === "name" ? " · by spelling" : ""}`;

/** A definition's first lines, as coloured HTML. */
export function previewOf({ project, path, content, preview, preview_line: from }, signal) {
  return ask(url(["excerpt", project, path], { from, to: from + preview.length - 1, branch, content }), "text", signal);
}

/** The entries of the whole file's outline that contain `q`, as HTML. */
export const findInOutline = (q) => ask(url(["outline", place], { q, branch, r: revision, content }), "text");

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
