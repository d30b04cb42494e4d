"""Our own JSON API."""

from fastapi import APIRouter

router = APIRouter()
