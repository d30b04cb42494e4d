// Completion in a search box. Choosing a completion puts it in at once, so what is in the box is what is searched for.
// The arrows choose. In the main box so does Tab, as in a shell; in the Advanced form, Tab only goes to the next box.

import { Choices } from "./choices.js";
import { element } from "./dom.js";
import { Latest } from "./latest.js";
import { url } from "./urls.js";

const SHOWN = 8;
const PASTED_CHARACTERS = 2000; // Longer text was not typed, and would make too long an address.

/** As a `strip`, the list is one line high, and leaves the results and the arrow keys alone. */
export function offerCompletions(input, { strip }) {
  const id = `completions-${input.id}`;
  const choices = new Choices(input, { id, class: `completions popup${strip ? " strip" : ""}`, "aria-label": "Completions" });
  const steps = { ...(input.id === "full" && { Tab: 1 }), ...(!strip && { ArrowDown: 1, ArrowUp: -1 }) };
  const latest = new Latest();
  let offer = null;
  /** While a reply is awaited, the list on show is for older text. This holds the steps to take once it is here. */
  let awaited = null;
  input.parentElement.append(choices.list);

  function close() {
    latest.cancel();
    awaited = null;
    choices.show([]);
  }

  function ask() {
    const fields = new FormData(input.form);
    const mode = input.dataset.completes === "full" && fields.get("mode");
    if (!input.value.trim() || input.value.length > PASTED_CHARACTERS || mode === "regex") return close();
    const characters = [...input.value]; // The server counts in code points.
    const caret = [...input.value.slice(0, input.selectionStart)].length;
    const place = { project: fields.getAll("project"), branch: fields.get("branch") };
    const field = mode === "exact" ? "text" : input.dataset.completes;
    awaited = [];
    latest.get(url(["api/complete"], { q: input.value, caret, field, limit: SHOWN + 1, ...place }), "json", (reply) => {
      const { start, end, items } = reply;
      const typed = characters.slice(start, end).join("");
      const more = items.length > SHOWN ? [element("p", { title: "There are more. Type on." }, "…")] : [];
      const due = awaited;
      awaited = null;
      offer = { before: characters.slice(0, start).join(""), after: characters.slice(end).join(""), items };
      choices.show(items.every(({ text }) => text === typed) ? [] : items.slice(0, SHOWN).map(option), ...more);
      for (const step of due) if (choices.options.length && !awaited) move(step);
    }, close);
  }

  function option({ text, kind, files }) {
    const count = files === null ? [] : [element("small", { title: "Files" }, files.toLocaleString("en"))];
    return element("div", { class: kind }, element("span", {}, text), ...count);
  }

  function put() {
    const head = offer.before + offer.items[choices.at].text;
    input.value = head + offer.after;
    input.setSelectionRange(head.length, head.length);
    input.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: "completed" }));
    if (offer.items[choices.at].kind === "field" && choices.options.length === 1) ask();
  }

  /** Passes over a completion that is already in the box. */
  function move(step) {
    const before = input.value;
    choices.move(step);
    put();
    if (input.value === before && step > 0 && choices.options.length > choices.at + 1) move(step);
  }

  input.addEventListener("input", (event) => event.detail === "completed" || ask());
  input.addEventListener("blur", close);
  input.addEventListener("pointerdown", close);
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (["Enter", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) return close();
    const step = event.key === "Tab" && event.shiftKey ? -steps.Tab : steps[event.key];
    const isAtEnd = choices.at === (step > 0 ? choices.options.length - 1 : -1);
    if (event.key === "Escape" && choices.options.length) close();
    else if (step > 0 && awaited) awaited.push(step);
    else if (!step || !choices.options.length) return;
    else if (awaited || (event.key === "Tab" && isAtEnd)) return close(); // Tab must be able to leave the box.
    else move(step);
    event.preventDefault();
  });
  choices.list.addEventListener("mousedown", (event) => {
    event.preventDefault(); // The focus stays in the box.
    const at = choices.options.indexOf(event.target.closest("[role=option]"));
    if (at < 0 || awaited) return;
    choices.choose(at);
    put();
    if (offer.items[at].kind === "field") return ask();
    close();
    if (input.id === "full") input.form.requestSubmit();
  });
}
