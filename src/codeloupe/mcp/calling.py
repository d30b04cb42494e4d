"""What a tool is."""

from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from codeloupe.errors import UsageError
from codeloupe.service import Place, Service


class Tool(BaseModel):
    """One call: the fields are its arguments. Docstrings are what an agent reads, and pays for in every request."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
    name_in_protocol: ClassVar[str]

    @abstractmethod
    def answer(self, service: Service) -> str: ...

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


def place_of(service: Service, path: str | None) -> Place:
    """What a tool's `path` names. It need not exist."""
    return service.projects.locate(path or "", must_exist=False)
