// element("a", { href, class: "x" }, "text", child). Strings become text, never markup.

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Opens a modal dialog that leaves the page when it is closed, by Escape or by a click beside it. */
export function openDialog(attributes, ...children) {
  const dialog = element("dialog", { closedby: "any", ...attributes }, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
