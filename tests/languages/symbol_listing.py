"""Prints a file's symbols in the form that the fixtures' `.symbols` files hold: `python symbol_listing.py FILE`."""

import sys
from pathlib import Path

from codeloupe.languages import Analyser, detect_language, load_symbols
from codeloupe.text.words import word_spans


def words_of(text):
    """Each word with its offset in bytes."""
    characters = text.decode()
    for start, end in word_spans(characters):
        yield len(characters[:start].encode()), characters[start:end].encode()


def listing(analyser, path, text):
    language = detect_language(path, text)
    symbols = load_symbols(language, analyser.analyse(language, path, text).packed)

    def line(offset):
        return text.count(b"\n", 0, offset) + 1

    def place(offset):
        return f"{line(offset)}:{offset - text.rfind(10, 0, offset)}"

    def cut(start, end):
        return " ".join(text[start:end].decode().split())

    rows = []
    for found in symbols.definitions():
        row = f"{line(found.start)} {found.kind} {cut(found.start, found.end)}"
        if binding := symbols.binding_at(text, found.start):
            row += " at " + " ".join(place(start) for start, _ in binding.spans)
        else:
            if parent := symbols.definition_at(found.parent):
                row += f" in {cut(parent.start, parent.end)}"
            row += " declared" * found.is_declaration
            row += f" to {line(found.extent_end - 1)} | {cut(found.extent_start, found.signature_end)}"
        rows.append(row)
    rows.append(
        "calls " + " ".join(f"{word.decode()}:{line(at)}" for at, word in words_of(text) if symbols.is_call(at))
    )
    rows.append("imports " + " ".join(found.target for found in symbols.imports()))
    for kind in ("comment", "string"):
        regions = (region for region in symbols.regions(0, len(text)) if region.kind == kind)
        rows.append(f"{kind}s " + " ".join(f"«{cut(region.start, region.end)}»" for region in regions))
    return "".join(row.rstrip() + "\n" for row in rows)


if __name__ == "__main__":
    with Analyser() as reader:
        print(listing(reader, sys.argv[1], Path(sys.argv[1]).read_bytes()), end="")
