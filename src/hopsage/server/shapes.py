"""The pieces that requests are made of, and their limits."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    StrictBool,
    StrictInt,
    StrictStr,
)
from pydantic_core import CoreSchema, core_schema

MOST_BYTES, MOST_HEAD_BYTES = 10_000_000, 65_000
MOST_K = 1000
MOST_IDS = 10_000
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 100_000, 5000, 5_000_000


def _with_message(message: str) -> GetPydanticSchema:
    """One message for a union, in place of one for each of its members."""

    def schema(source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.custom_error_schema(handler(source), "wrong_type", custom_error_message=message)

    return GetPydanticSchema(schema)


def _within_limits(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rows that each name other columns are small as JSON, and huge as a table."""
    columns = len({*row for row in rows})
    if columns > MOST_COLUMNS or columns * len(rows) > MOST_CELLS:
        raise ValueError(f"A request may have {MOST_COLUMNS:,} columns, and {MOST_CELLS:,} rows times columns")
    return rows


Text = Annotated[StrictStr, Field(min_length=1, max_length=2000)]
Id = Annotated[StrictInt | Text, _with_message("An id is a whole number, or text of 1 to 2,000 characters")]
Ids = Annotated[list[Id], Field(max_length=MOST_IDS)]
K = Annotated[int, Field(ge=1, le=MOST_K, description="The length of the list.")]

GraphName = Annotated[Text | None, Field(description="The graph that the nodes are in, if there are many.")]

Value = (
    StrictBool
    | StrictInt
    | Annotated[float, Field(strict=True, allow_inf_nan=False)]
    | Annotated[StrictStr, Field(max_length=MOST_BYTES)]
)
Cell = Annotated[
    Value | list[Value] | None, _with_message("A cell is text, a finite number, true, false, null or a list of values")
]
Rows = Annotated[list[dict[Text, Cell]], Field(min_length=1, max_length=MOST_ROWS), AfterValidator(_within_limits)]


class Shape(BaseModel):
    """A misspelt option is refused, where ignoring it would give a wrong answer."""

    model_config = ConfigDict(extra="forbid", frozen=True)
