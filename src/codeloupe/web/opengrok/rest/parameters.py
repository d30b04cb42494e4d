"""Parameters as OpenGrok's API reads them: of a repeated one the first counts, and an empty one is absent."""

from starlette.exceptions import HTTPException
from starlette.requests import Request

from codeloupe.errors import UsageError
from codeloupe.store.reader import Place, Reader
from codeloupe.web.site import reader_of
from codeloupe.web.urls import place_of

_MOST = 2**31 - 1


class Parameters:
    def __init__(self, request: Request) -> None:
        self._request = request

    def text(self, *spellings: str) -> str | None:
        return next(iter(self._values(spellings)), None)

    def count(self, name: str, default: int) -> int:
        text = self.text(name)
        if text is None:
            return default
        if not (text.isascii() and text.isdigit() and len(text) <= 10 and int(text) <= _MOST):
            raise UsageError(f"{name} must be a number from 0 to {_MOST}")
        return int(text)

    def flag(self, name: str) -> bool:
        return (self.text(name) or "").lower() == "true"

    def place(self, name: str = "path") -> Place:
        path = self.text(name)
        if path is None:
            raise HTTPException(406, f"the {name} parameter is missing")
        return place_of(path)

    def chosen_projects(self) -> Reader:
        """A reader of the projects that were named, or else of all. An unknown name chooses nothing."""
        reader, values = reader_of(self._request), self._values(("projects", "projects[]"))
        names = {name for value in values for name in ([value] if value in reader.projects else value.split(","))}
        return (
            reader.limited_to({name if name in reader.projects else name.strip() for name in names})
            if names
            else reader
        )

    def _values(self, spellings: tuple[str, ...]) -> list[str]:
        return [value for name in spellings for value in self._request.query_params.getlist(name) if value]
