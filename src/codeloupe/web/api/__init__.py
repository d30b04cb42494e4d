"""Our own JSON API, but for search and navigation, and the MCP endpoint."""

from fastapi import APIRouter

from codeloupe.web.api import agents, files, past, suggest

router = APIRouter()
for _part in (files, past, suggest, agents):
    router.include_router(_part.router)
