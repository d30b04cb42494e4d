"""OpenGrok's REST API."""

from fastapi import APIRouter

router = APIRouter()
