// Builds addresses as urls.py does: url(["xref", project, path], { full: "a b" }, 12).

export function url(parts, parameters = {}, anchor = null) {
  const names = parts.flatMap((part) => part.split("/")).filter(Boolean);
  const slash = names.length && parts.at(-1).endsWith("/") ? "/" : "";
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if ((value ?? "") !== "") query.append(name, value);
  }
  const path = `${document.documentElement.dataset.prefix}/${names.map(encodeURIComponent).join("/")}${slash}`;
  return path + (query.size ? `?${query}` : "") + (anchor === null ? "" : `#${encodeURIComponent(anchor)}`);
}
