"""Whole answers, in a form that does not depend on the engine."""

from codeloupe.query import parse_query
from codeloupe.search.executor import Options, search

_EVERY_LINE = Options(limit=None, lines=None, sort="fullpath")


def answer(reader, query):
    """Each matching file with its lines' numbers and a hash of their text. A file that came twice is there twice."""
    result = search(reader, parse_query(query), _EVERY_LINE)
    assert result.total_is_exact and result.total == len(result.files) and not result.stopped_by
    return [
        (file.project, file.path, hash(tuple((line.number, line.text, *line.spans) for line in file.lines)))
        for file in result.files
    ]
