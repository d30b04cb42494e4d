// What a page remembers for its entry in the browser's history, so that Back and reload return to the same place.
// It is kept in sessionStorage, since `history.state` cannot be written once Back has left the entry.

const readers = new Map();
let key = keyOfEntry();

function keyOfEntry() {
  if (!history.state?.entry) history.replaceState({ ...history.state, entry: Math.random() }, "");
  return `codeloupe.entry.${history.state.entry}`;
}

function save() {
  sessionStorage.setItem(key, JSON.stringify(Object.fromEntries([...readers].map(([name, read]) => [name, read()]))));
}

/** `read()` gives what to keep under `name` whenever the entry is left. */
export const remember = (name, read) => readers.set(name, read);

/** What was kept under `name`, if the reader has been at this entry before. */
export const recall = (name) => JSON.parse(sessionStorage.getItem(key))?.[name];

/** Adds an entry within this page, even if its address is the same. */
export function pushEntry(address) {
  save();
  history.pushState(null, "", address);
  key = keyOfEntry();
}

addEventListener("pagehide", save);
addEventListener("popstate", () => {
  save();
  key = keyOfEntry();
});
