// Completion in a search box. Tab puts in the next completion, as in a shell, so what is in the box is what is asked.

import { Choices } from "./choices.js";
import { element } from "./dom.js";
import { Latest } from "./latest.js";
import { url } from "./urls.js";

/** As a `strip`, the list is one line high, and leaves the results and the arrow keys alone. */
export function offerCompletions(input, { strip }) {
  const id = `completions-${input.id}`;
  const choices = new Choices(input, { id, class: `completions popup${strip ? " strip" : ""}`, "aria-label": "Completions" });
  const latest = new Latest();
  let offer = null;
  input.parentElement.append(choices.list);

  function close() {
    latest.cancel();
    choices.show([]);
  }

  function ask() {
    const fields = new FormData(input.form);
    const field = input.dataset.completes;
    if (!input.value.trim() || input.value.length > 2000 || (field === "full" && fields.get("mode") === "regex")) return close();
    const characters = [...input.value]; // The server counts in code points.
    const caret = [...input.value.slice(0, input.selectionStart)].length;
    const place = { project: fields.getAll("project"), branch: fields.get("branch") };
    const isExact = field === "full" && fields.get("mode") === "exact";
    const address = url(["api/complete"], { q: input.value, caret, field: isExact ? "refs" : field, limit: 8, ...place });
    latest.get(address, "json", ({ start, end, items }) => {
      const typed = characters.slice(start, end).join("");
      offer = { before: characters.slice(0, start).join(""), after: characters.slice(end).join(""), items };
      choices.show(items.every(({ text }) => text === typed) ? [] : items.map(option));
    }, close);
  }

  function option({ text, kind, files }) {
    const count = files === null ? [] : [element("small", { title: "Files" }, files.toLocaleString("en"))];
    return element("div", { class: kind }, element("span", {}, text), ...count);
  }

  function put() {
    const head = offer.before + offer.items[choices.at].text;
    latest.cancel();
    input.value = head + offer.after;
    input.setSelectionRange(head.length, head.length);
    input.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: "completed" }));
    if (offer.items[choices.at].kind === "field" && choices.options.length === 1) ask();
  }

  input.addEventListener("input", (event) => event.detail === "completed" || ask());
  input.addEventListener("blur", close);
  input.addEventListener("pointerdown", close);
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (["Enter", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) return close();
    if (!choices.options.length) return;
    const arrows = strip ? {} : { ArrowDown: 1, ArrowUp: -1 };
    const step = event.key === "Tab" ? (event.shiftKey ? -1 : 1) : arrows[event.key];
    if (step) {
      const wasLast = event.key === "Tab" && choices.at === (step > 0 ? choices.options.length - 1 : -1);
      if (wasLast) return close(); // Tab must be able to leave the box.
      const before = input.value;
      choices.move(step);
      put();
      if (input.value === before && step > 0 && choices.options.length > choices.at + 1) (choices.move(1), put());
    } else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  });
  choices.list.addEventListener("mousedown", (event) => {
    event.preventDefault(); // The focus stays in the box.
    const at = choices.options.indexOf(event.target.closest("[role=option]"));
    if (at < 0) return;
    choices.choose(at);
    put();
    if (offer.items[at].kind === "field") return ask();
    close();
    if (input.id === "full") input.form.requestSubmit();
  });
}
