"""The home page, search, its results and its helpers."""

from fastapi import APIRouter

router = APIRouter()
