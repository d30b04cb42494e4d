"""The calls of OpenGrok's REST API that only read. OpenGrok describes them, so our OpenAPI description does not."""

from fastapi import APIRouter

from codeloupe.web.opengrok.rest import files, history, projects, search, suggest, system

router = APIRouter(prefix="/api/v1", include_in_schema=False)
for _part in (search, files, history, suggest, projects, system):
    router.include_router(_part.router)
