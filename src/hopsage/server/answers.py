"""What goes back: rows as JSON, or a refusal that names its cause."""

import json
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from pydantic_core import to_json

from hopsage.errors import HopsageError, UnknownId
from hopsage.server.live import Unavailable
from hopsage.storage.targets import Unwritable


class Items[Row](BaseModel):
    items: list[Row]


class Refusal(BaseModel):
    detail: str


def documented(causes: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal, "description": cause} for status, cause in causes.items()}


REFUSALS = documented(
    {
        400: "The body cannot be read.",
        401: "The token is missing or wrong.",
        403: "The server has no token, and this request needs one.",
        404: "An id is unknown.",
        413: "The body is too large.",
        422: "A parameter or a row is not valid.",
    }
)
WRITE_FAULTS = documented({503: "The model folder cannot be read.", 507: "The model folder cannot be written to."})
_STATUSES = {UnknownId: 404, Unavailable: 503, Unwritable: 507, HopsageError: 422}
_LONGEST_DETAIL = 1000


def answer(content: Any) -> Response:
    """A route's `response_model` describes this, and is spared the cost of checking it."""
    return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")


def refusal(status: int, detail: str) -> Response:
    """In ASCII, since the message may quote text that is not valid Unicode."""
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(json.dumps({"detail": detail[:_LONGEST_DETAIL]}), status, headers, "application/json")


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(HopsageError)
    async def refused(_: Request, error: HopsageError) -> Response:
        return refusal(next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        if fault["type"] == "json_invalid":
            return refusal(400, f"The body is not JSON: {fault['ctx']['error']}, at character {fault['loc'][-1]}.")
        if isinstance(fault.get("input"), bytes):
            return refusal(400, "Send the body as JSON, with the header Content-Type: application/json.")
        if fault["type"] == "list_type" and fault["loc"] == ("body",):
            return refusal(422, "Send the body as a list of rows, even for one row: [{...}].")
        return refusal(422, f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}")
