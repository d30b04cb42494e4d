// What every page does: the theme switch and the search box.

import { bindKey } from "./keys.js";

const root = document.documentElement;
const box = document.getElementById("full");

// The choice is a cookie, so that pages arrive in the right colours. Choosing the system's own theme follows it again.
document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  const follows = root.dataset.theme === system;
  document.cookie = `theme=${root.dataset.theme}; path=/; samesite=lax; max-age=${follows ? 0 : 365 * 86400}`;
  if (follows) delete root.dataset.theme;
});

bindKey("/", "Search, for the selection if there is one", () => {
  const selection = getSelection().toString().trim().split("\n")[0];
  box.focus();
  if (selection) {
    box.value = selection;
    if (/\W/.test(selection)) box.form.elements.mode.value = "exact";
    box.form.requestSubmit();
  }
  box.select();
});
