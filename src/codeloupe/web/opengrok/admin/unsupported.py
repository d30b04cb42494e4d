"""The admin calls that have no counterpart here. Each answers 501, and says what to do instead."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter
from starlette.exceptions import HTTPException

_SETTINGS = "edit the settings file and restart the server"
_NO_CACHE = "history and blame are read from git, so there is no cache to clear"
_COMPLETION = "completion is read from the index, so there is nothing to build or load"

ADVICE = {
    "DELETE /projects/{project}/data": "remove the project with DELETE /api/v1/projects/NAME, and add it again",
    "DELETE /projects/{project}/historycache": _NO_CACHE,
    "DELETE /projects/{project}/annotationcache": _NO_CACHE,
    "PUT /projects/{project}/property/{field}": f"for a project's options, {_SETTINGS}",
    "POST /groups/{group}/match": "GET /api/v1/groups/NAME/allprojects lists a group's projects",
    "GET,PUT /configuration": _SETTINGS,
    "GET,PUT /configuration/{field}": _SETTINGS,
    "POST /configuration/authorization/reload": f"for access rules, {_SETTINGS}",
    "PUT /system/refresh": "the server sees each change to the index by itself, so leave this call out",
    "PUT /system/includes/reload": "there are no include files; POST /api/v1/messages puts up a banner",
    "POST /system/pathdesc": "a folder's page shows its README file, so describe it there",
    "PUT /suggest/rebuild": _COMPLETION,
    "PUT /suggest/rebuild/{project}": _COMPLETION,
    "POST /suggest/init/queries": _COMPLETION,
    "POST /suggest/init/raw": _COMPLETION,
}


def _refusal(advice: str) -> Callable[[], Awaitable[None]]:
    async def unsupported() -> None:
        raise HTTPException(501, f"codeloupe does not have this call: {advice}")

    return unsupported


router = APIRouter()
for _call, _advice in ADVICE.items():
    _methods, _path = _call.split()
    router.add_api_route(_path, _refusal(_advice), methods=_methods.split(","))
