// The file finder: a dialog that lists the paths that fit what is typed.

import { Choices } from "./choices.js";
import { element, openDialog } from "./dom.js";
import { Latest } from "./latest.js";
import { url } from "./urls.js";

/** `link` leads to the finder's page, and says which project and branch to start in. */
export function openFinder(link) {
  const given = new URL(link.href).searchParams;
  const branch = given.get("branch");
  const input = element("input", {
    placeholder: "Go to a file: some letters of its path, and :LINE if you like",
    "aria-label": "Go to a file",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const everywhere = element("input", { type: "checkbox" });
  const scope = given.has("project") ? [element("label", { class: "muted" }, everywhere, " All projects")] : [];
  const choices = new Choices(input, { id: "finder-files", class: "choices", "aria-label": "Files" });
  const latest = new Latest();
  let isWaiting = false;
  let opensFirst = false;

  function option({ project, path, spans }, line) {
    const characters = [...path];
    const text = element("span");
    let at = 0;
    for (const [start, end] of spans) {
      text.append(characters.slice(at, start).join(""), element("b", {}, characters.slice(start, end).join("")));
      at = end;
    }
    text.append(characters.slice(at).join(""));
    const href = url(["xref", project, path], { branch, fi: line }, line);
    return element("a", { href, tabindex: -1 }, text, element("small", {}, project));
  }

  /** Where no file of this project fits, those of the others are listed, so that `PROJECT FILE` works from any page. */
  function ask(isElsewhere = false) {
    isWaiting = true;
    const project = everywhere.checked || isElsewhere ? [] : given.getAll("project");
    const show = (options, remark) => {
      isWaiting = false;
      choices.show(options, ...(remark ? [element("p", {}, remark)] : []));
      choices.move(1);
      if (opensFirst) options[0]?.click();
      opensFirst = false;
    };
    const address = url(["api/files"], { q: input.value, project, branch });
    latest.get(address, "json", ({ files, has_more, line }) => {
      if (!files.length && project.length) return ask(true);
      const remark = has_more ? "More files fit. Type more of the path." : !files.length && "No path has those letters.";
      show(files.map((file) => option(file, line)), remark);
    }, (message) => show([], message));
  }

  input.addEventListener("input", () => ask());
  everywhere.addEventListener("change", () => (ask(), input.focus()));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step) choices.move(step);
    else if (event.key !== "Enter") return;
    else if (isWaiting) opensFirst = true; // The list on show is for what was typed before.
    else if (choices.at >= 0 && (event.ctrlKey || event.metaKey)) open(choices.options[choices.at].href);
    else choices.options[choices.at]?.click();
    event.preventDefault();
  });
  const dialog = openDialog({ id: "file-finder", "aria-label": "Go to a file" }, element("header", {}, input, ...scope), choices.list);
  choices.list.addEventListener("click", (event) => {
    if (event.target.closest("a") && !event.ctrlKey && !event.metaKey) setTimeout(() => dialog.close());
  });
  ask();
}
