"""Logs, commits, diffs and blame. The file view takes its share from `versions` and `gutter`."""

from fastapi import APIRouter

from codeloupe.web.history import commit_page, diff_page, jumps, log_page

router = APIRouter(include_in_schema=False)
for _module in (log_page, commit_page, diff_page, jumps):
    router.include_router(_module.router)
