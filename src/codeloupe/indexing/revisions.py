"""A file as a revision had it: analysed on demand, and read like one that is in the index."""

from collections.abc import Sequence

from codeloupe.engine.protocol import Record
from codeloupe.errors import NotFoundError
from codeloupe.history.project import ProjectHistory
from codeloupe.languages import Analyser
from codeloupe.store.files import StoredFile, content_id, form_of
from codeloupe.store.projects import Project


class _Unstored:
    """A record as a `Hit`."""

    def __init__(self, record: Record) -> None:
        self.head = record.head
        self._parts = record.parts

    def parts(self, numbers: Sequence[int]) -> list[bytes]:
        return [self._parts[number] for number in numbers]


def file_at(project: Project, history: ProjectHistory, path: str, revision: str) -> StoredFile:
    """Its time is 0, and an oversize file's size is a lower bound. Its key is the indexed file's if the bytes are."""
    from codeloupe.indexing.records import Content, build_record

    kind = history.entry(path, revision).kind
    if kind == "folder":
        raise NotFoundError(f"{project.name}/{path} is a folder, not a file")
    raw = history.read(path, revision, max_bytes=project.max_file_bytes + 1)
    is_over = len(raw) > project.max_file_bytes
    form = "link" if kind == "link" else form_of(raw, project.encoding, is_over)
    with Analyser() as analyser:
        record, _ = build_record(project, path, 0, Content(form, raw, len(raw), 0, content_id(raw)), analyser)
    return StoredFile(_Unstored(record))
