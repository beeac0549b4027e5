"""The page's files, and POST /fit."""

import mimetypes
import os
import socket
from dataclasses import asdict
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from footpoint.errors import InputError
from footpoint.playground.scene import Scene, answer

LOOPBACK = "127.0.0.1"

LARGEST_BODY = 16_384
"""Bytes: three times the most points that a scene can have, written with every digit."""


def application() -> Starlette:
    """The ASGI application. It checks the Host header, since any site can point a name of its own at loopback."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse for a module
    page = StaticFiles(directory=Path(__file__).with_name("page"), html=True)
    return Starlette(
        routes=[Route("/fit", _fit, methods=["POST"]), Mount("/", page)],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])],
        max_body_size=LARGEST_BODY,
    )


def listen(port: int) -> socket.socket:
    """A socket on loopback. Port 0 takes any that is free."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot listen on port {port} ({reason}): give another, or none for any free one") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms behind its headers
    return listener


def serve(listener: socket.socket) -> None:
    """Answer requests until interrupted."""
    config = uvicorn.Config(application(), log_level="warning", ws="none", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])


async def _fit(request: Request) -> JSONResponse:
    # Another site's page can send a form here, but a browser would not let it send JSON.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return JSONResponse({"error": "send the scene as application/json"}, 415)
    try:
        scene = Scene.model_validate_json(await request.body())
    except ClientDisconnect:
        return JSONResponse({"error": "the scene was cut short"}, 400)
    except ValidationError as error:
        first = error.errors()[0]
        return JSONResponse({"error": f"{'.'.join(map(str, first['loc'])) or 'the scene'}: {first['msg']}"}, 422)
    return JSONResponse(asdict(answer(scene)))
