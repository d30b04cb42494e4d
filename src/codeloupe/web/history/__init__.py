"""Logs, commits, diffs and blame."""

from fastapi import APIRouter

router = APIRouter()
