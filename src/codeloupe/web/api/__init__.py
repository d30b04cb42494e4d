"""Our own JSON API, but for search, and the MCP endpoint."""

from fastapi import APIRouter

from codeloupe.web.api import agents, files, navigation, past, suggest

router = APIRouter()
for _part in (files, navigation, past, suggest, agents):
    router.include_router(_part.router)
