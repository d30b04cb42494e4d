"""Definitions, references and LLVM IR."""

from fastapi import APIRouter

router = APIRouter()
