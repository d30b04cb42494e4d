"""Definitions, references and LLVM IR."""

from fastapi import APIRouter

from codeloupe.web.navigating import api, ir, names

router = APIRouter()
for _part in (api, names, ir):
    router.include_router(_part.router)
