"""The home page, search and its results. Routes under `/part/` give pieces of pages to our own scripts."""

from fastapi import APIRouter

from codeloupe.web.searching import lines, pages

router = APIRouter(include_in_schema=False)
router.include_router(pages.router)
router.include_router(lines.router)
