"""The pages of history: logs and their feeds, commits and differences, and the links that git must work out."""

from fastapi import APIRouter

from codeloupe.web.history import changes, log

router = APIRouter(include_in_schema=False)
router.include_router(log.router)
router.include_router(changes.router)
