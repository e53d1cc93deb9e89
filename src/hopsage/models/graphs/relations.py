"""The edges of one table: which types they join, and what else the table said of them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.models.graphs.sheets import Sheet, no_columns


class Key(NamedTuple):
    source: str
    name: str
    target: str

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def of(cls, given: Any) -> Self:
        if not isinstance(given, tuple) or len(given) != 3 or not all(isinstance(part, str) and part for part in given):
            raise HopsageError(
                f"Name each table of edges by (source type, relation, target type), not by {given!r}. "
                "In a config file, that is account.uses.device."
            )
        return cls(*given)


PLAIN = Key("node", "link", "node")
INTERACTION = Key("user", "", "item")
"""No relation of a user's own can have an empty name."""


@dataclass(frozen=True)
class Relation:
    key: Key
    roles: dict[str, str] = field(default_factory=dict)
    """The column that its table had for each role, which a later table is likely to have too."""
    sheet: Sheet = field(default_factory=lambda: Sheet.of(no_columns(0)))
    """Its further columns."""

    def state(self) -> State:
        return {
            "key": list(self.key),
            "roles": self.roles,
            "columns": self.sheet.whole if self.sheet.names else None,
            "length": self.sheet.length,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        columns = no_columns(0) if state["columns"] is None else state["columns"]
        return cls(Key(*state["key"]), state["roles"], Sheet.of(columns, state["length"]))


def choose_relation(keys: list[Key], given: Any) -> Key:
    """By its three parts, or by its name alone. If there is only one, it need not be named."""
    found = [key for key in keys if given is None or given in (key, list(key), key.name, str(key))]
    if len(found) != 1:
        asked = "Say which relation you mean" if found else f"There is no relation {given!r}. Choose one"
        raise HopsageError(f"{asked}, of: {', '.join(repr(str(key)) for key in found or keys)}.")
    return found[0]
