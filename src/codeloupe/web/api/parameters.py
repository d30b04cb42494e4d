"""The parameters and replies that several routes share, as OpenAPI describes them."""

from typing import Annotated, Any

from fastapi import Query

from codeloupe.web.failures import Failure

FilePath = Annotated[str, Query(min_length=1, description="`PROJECT/PATH`.")]
Branch = Annotated[str | None, Query(description="An indexed branch or tag to read, in place of the work tree.")]
Revision = Annotated[str | None, Query(description="Any git revision to read, in place of the work tree.")]
Start = Annotated[int, Query(ge=1, description="The first line.")]
End = Annotated[int | None, Query(ge=1, description="The last line; by default the file's.")]

FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "The request is wrong or not allowed, or names what does not exist."},
    503: {"model": Failure, "description": "The server is busy, or cannot read the index or a repository."},
}
"""What any route may answer. Naming 4XX also keeps FastAPI from describing its 422, which we never send."""


def replies(model: type) -> dict[int | str, dict[str, Any]]:
    """Routes write their own JSON, which is many times quicker than having it validated."""
    return {200: {"model": model}, **FAILURES}
