"""OpenGrok's single-hit redirects: a search with one answer goes straight to it."""

from codeloupe.query.tree import Word, wanted_leaves
from codeloupe.web.searching.results import Outcome
from codeloupe.web.urls import Urls


def only_answer(url: Urls, outcome: Outcome, *, is_link: bool) -> str | None:
    """`is_link` is for `/s`, where the names in a file lead."""
    asked, result, root = outcome.asked, outcome.result, outcome.query.root
    if len(result.files) != 1 or result.total != 1 or not result.total_is_exact:
        return None
    fields = {getattr(leaf, "field", "full") for leaf in wanted_leaves(root)}
    match = result.files[0]
    place, branch = (match.project, match.path), asked.branch or (None if match.is_current else match.branches[0])
    if "hist" in fields:
        return None
    if fields == {"path"}:
        return url("xref", *place, branch=branch)
    if match.matching_lines != 1:
        return None
    if is_link and isinstance(root, Word) and root.field == "defs":
        return url("xref", *place, fi=root.text, branch=branch, anchor=root.text)
    line = match.lines[0]
    if len(line.spans) > 1:
        return None
    return url("xref", *place, **asked.boxes.marking(), fi=line.number, branch=branch, anchor=line.number)
