"""What a user may say about their files. The command line builds its flags from this, so it imports nothing heavy."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from hopsage.errors import HopsageError

_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy")}
_NAMED_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
_EARLIEST_DATE = 1e14  # 1973; times nearer to 1970 were positions, such as 0, 1, 2


def flag(name: str) -> str:
    """Both spellings of an option, for messages."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"


def _option(text: str) -> Any:
    return field(default=None, metadata={"help": text})


@dataclass(frozen=True)
class Layout:
    """One layout serves all the tables of a command: each takes the options that fit it."""

    user_col: str | None = _option("The column of user ids.")
    item_col: str | None = _option("The column of item ids.")
    time_col: str | None = _option("The column that says when an interaction, edge or node came about.")
    weight_col: str | None = _option("The column that says how much a row counts, such as a rating or a quantity.")
    event_col: str | None = _option("The column that says what kind an interaction is, such as view or purchase.")
    source_col: str | None = _option("The column of node ids that edges start from.")
    target_col: str | None = _option("The column of node ids that edges lead to.")
    node_col: str | None = _option("The column of ids in a nodes table.")
    graph_col: str | None = _option("The column that says which of many graphs an edge or node belongs to.")
    sep: str | None = _option("What separates the fields of a text file, such as ';', '::', 'tab' or 'space'.")
    columns: tuple[str, ...] | None = _option("Names for the columns of a file with no header, such as source,target.")
    item_columns: tuple[str, ...] | None = _option("The same for an items file with no header, such as item_id,title.")
    node_columns: tuple[str, ...] | None = _option("The same for a nodes file with no header.")
    decimal: str | None = _option("The decimal mark, '.' or ','. Settles what 1,234 means.")
    date_order: str | None = _option("'dmy' (day first) or 'mdy' (month first). Settles what 03/04/2024 means.")
    encoding: str | None = _option("The encoding of text files that are not UTF-8, such as cp1252 or shift_jis.")
    likely: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By role, names that come before the usual spellings, such as those that a model was trained with."""
    possible: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By role, names that come after them."""
    dated: bool | None = None
    """If known, whether times are real dates. If so 45405 is a spreadsheet's day; if not, 20240403 is just a count."""

    @classmethod
    def options(cls) -> dict[str, str]:
        """What a user may give, each with its help."""
        return {option.name: option.metadata["help"] for option in fields(cls) if option.metadata}

    def expecting(self, **names: str | None) -> Self:
        """With one more likely name for some roles."""
        more = {role: (*self.likely.get(role, ()), name) for role, name in names.items() if name}
        return replace(self, likely={**self.likely, **more})

    def beside(self, times: Any) -> Self:
        """For a table whose times must compare with these, which are in microseconds."""
        return replace(self, dated=None if times is None or not len(times) else bool(abs(times[-1]) >= _EARLIEST_DATE))

    def of_kind(self, kind: str) -> Self:
        """For a table of items or nodes, whose columns may have names of their own."""
        return replace(self, columns=getattr(self, f"{kind}_columns", None) or self.columns)

    def lenient(self, *roles: str) -> Self:
        """For one of several tables, which need not each have the column that the user named."""
        given = {role: (name,) for role in roles if (name := getattr(self, f"{role}_col"))}
        cleared: dict[str, Any] = {f"{role}_col": None for role in given}
        return replace(self, likely={**self.likely, **given}, **cleared)

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """Checks what the user typed. `columns` is a list of names, or one string with commas."""
        known = cls.options()
        if unknown := [name for name in keywords if name not in known]:
            raise HopsageError(f"Unknown option {unknown[0]!r}. The options for tables are: {', '.join(known)}.")
        return cls(**{name: _checked(name, value) for name, value in keywords.items() if value is not None})


def take_layout(options: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the options that say how to read tables."""
    return {name: options.pop(name) for name in Layout.options() if name in options}


def _checked(name: str, value: object) -> Any:
    if name.endswith("columns"):
        return _column_names(name, value)
    if not isinstance(value, str) or not value:
        raise HopsageError(f"{flag(name)} must be some text, not {value!r}.")
    if name in _CHOICES and value not in _CHOICES[name]:
        raise HopsageError(f"{flag(name)} must be {' or '.join(map(repr, _CHOICES[name]))}, not {value!r}.")
    if name == "sep" and set(value) & set('"\r\n\0'):
        raise HopsageError(f"{flag(name)} cannot be {value!r}. Give what is between two fields, such as ';'.")
    if name == "encoding":
        try:
            codecs.lookup(value)
        except LookupError:
            raise HopsageError(f"{flag(name)} must be an encoding such as cp1252, not {value!r}.") from None
    return _NAMED_SEPARATORS.get(value, value) if name == "sep" else value


def _column_names(option: str, value: object) -> tuple[str, ...]:
    given = value.split(",") if isinstance(value, str) else value
    names = tuple(str(name).strip() for name in given) if isinstance(given, list | tuple) else ()
    if not names or not all(names) or len(set(names)) < len(names):
        raise HopsageError(f"{flag(option)} must be distinct names such as user_id,item_id, not {value!r}.")
    return names
