"""OpenGrok's admin calls. Each that does anything needs an admin token."""

from fastapi import APIRouter, Depends
from starlette.exceptions import HTTPException
from starlette.requests import Request

from codeloupe.web.failures import unidentified
from codeloupe.web.opengrok.admin import messages, projects, unsupported
from codeloupe.web.site import caller_of


async def _require_admin(request: Request) -> None:
    visitor = caller_of(request)
    if visitor.name is None:
        raise unidentified()
    if not visitor.is_admin:
        raise HTTPException(403, "this call needs an admin token")


router = APIRouter(prefix="/api/v1", include_in_schema=False)
for _part in (projects, messages):
    router.include_router(_part.router, dependencies=[Depends(_require_admin)])
# These change nothing and tell nothing, and a script's author needs the advice more than a request for a token.
router.include_router(unsupported.router)
