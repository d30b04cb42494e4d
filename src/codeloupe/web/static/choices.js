// A list under a text box, of which one option may be chosen while the focus stays in the box.

import { element } from "./dom.js";

export class Choices {
  /** The chosen option's position, or -1. */
  at = -1;

  constructor(input, attributes) {
    this.input = input;
    this.list = element("div", { role: "listbox", ...attributes });
    input.setAttribute("role", "combobox");
    input.setAttribute("aria-autocomplete", "list");
    input.setAttribute("aria-controls", attributes.id);
    this.show([]);
  }

  show(options, ...after) {
    options.forEach((option, at) => {
      option.id = `${this.list.id}-${at}`;
      option.setAttribute("role", "option");
    });
    this.options = options;
    this.list.replaceChildren(...options, ...after);
    this.list.hidden = !this.list.firstChild;
    this.input.setAttribute("aria-expanded", options.length > 0);
    this.choose(-1);
  }

  choose(at) {
    this.at = at;
    this.options.forEach((option, other) => option.setAttribute("aria-selected", other === at));
    this.input.setAttribute("aria-activedescendant", this.options[at]?.id ?? "");
    this.options[at]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  move(step) {
    const count = this.options.length;
    if (count) this.choose(this.at < 0 && step < 0 ? count - 1 : (this.at + step + count) % count);
  }
}
