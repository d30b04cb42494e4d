"""Files and folders."""

from fastapi import APIRouter

router = APIRouter()
