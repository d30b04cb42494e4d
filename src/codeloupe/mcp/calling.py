"""What a tool is, and whom it answers."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from codeloupe.errors import UsageError
from codeloupe.reading.view import View
from codeloupe.store.reader import Place


@dataclass(frozen=True)
class Caller:
    view: View
    timeout_s: float
    is_abandoned: Callable[[], bool] = lambda: False
    is_local: bool = False
    """It shares our disk, so it may give ordinary paths. To anyone else they would tell what the disk holds."""

    def place(self, path: str | None) -> Place:
        """What `path` names. It need not exist."""
        project, _, below = (path or "").strip("/").partition("/")
        place = Place(project, "/".join(filter(None, below.split("/"))))
        reader = self.view.reader
        if self.is_local and path and "\0" not in path and not reader.holds(place):
            on_disk = reader.place_on_disk(path)
            if on_disk and (reader.holds(on_disk) or path.startswith("/")):
                return on_disk
        return place


class Tool(BaseModel):
    """One call: the fields are its arguments. Docstrings are what an agent reads, and pays for in every request."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
    name_in_protocol: ClassVar[str]

    @abstractmethod
    def answer(self, caller: Caller) -> str: ...

    @classmethod
    def read(cls, arguments: dict[str, Any]) -> "Tool":
        """Agents send `null` or an empty text for an argument that they mean to leave out."""
        try:
            return cls.model_validate({name: value for name, value in arguments.items() if value not in (None, "")})
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise UsageError(problems, hint=f"The arguments are {', '.join(cls.model_fields)}.") from None

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Without titles and nulls, which say nothing and which some clients refuse."""
        schema = cls.model_json_schema()
        for each in schema["properties"].values():
            each.update(each.pop("anyOf", [{}])[0])
            del each["title"]
            if not each.get("default", True):
                del each["default"]
        return {key: value for key, value in schema.items() if key not in ("title", "description")}
