"""The REST routes."""

from fastapi import APIRouter

router = APIRouter(tags=["feedback"])
