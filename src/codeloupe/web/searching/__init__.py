"""The home page, search, its results and its helpers. Routes under `/part/` give pieces of pages to our own scripts."""

from fastapi import APIRouter

from codeloupe.web.searching import helping, home, matching_lines, pages

router = APIRouter()
router.include_router(helping.api)
for _area in (pages, home, matching_lines, helping):
    router.include_router(_area.router, include_in_schema=False)
