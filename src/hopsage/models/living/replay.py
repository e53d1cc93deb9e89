"""Changes as a folder's log holds them. They are deterministic, so making them again gives the same model."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from hopsage.errors import HopsageError
from hopsage.models.graphs.pretrained import already_embedded
from hopsage.storage.position import Position
from hopsage.storage.version import damaged

type Rows = list[dict[str, Any]]
type Tables = dict[Literal["interactions", "items", "users", "edges", "nodes"], Rows | dict[str, Rows]]


class Update(BaseModel, frozen=True):
    update: Tables
    """Never paths, and with any pretrained vectors already there, so that a replay reads no file."""

    def apply(self, model: Any) -> None:
        with already_embedded():
            model.update(**self.update, verbose=False)


class Removal(BaseModel, frozen=True):
    remove: dict[Literal["items", "users", "nodes"], list[str | tuple[str, str]]]
    node_type: str | None = None

    def apply(self, model: Any) -> None:
        model.remove(**self.remove, **self.model_dump(include={"node_type"}, exclude_none=True), verbose=False)


type Change = Update | Removal

_RECORD = TypeAdapter(list[Change])


def record_of(changes: list[Change]) -> Any:
    return _RECORD.dump_python(changes, exclude_defaults=True)


def replay(model: Any, records: Iterable[Any], end: Position) -> None:
    try:
        for record in records:
            for change in _RECORD.validate_python(record):
                change.apply(model)
    except (ValidationError, HopsageError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise damaged(end.log, f"holds a change that cannot be made ({cause})") from error
    model.origin = end
