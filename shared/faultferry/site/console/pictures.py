"""Figures as images of their own, where matplotlib's inline styles and users' names can do no harm."""

from typing import Annotated

from fastapi import Depends, Response

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"


async def _inches(narrow: bool = False) -> float:
    return 3.8 if narrow else 9


Width = Annotated[float, Depends(_inches)]


def picture(svg: str) -> Response:
    return Response(svg, media_type="image/svg+xml", headers={"Content-Security-Policy": POLICY})
