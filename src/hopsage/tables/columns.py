"""Which column plays which role, by name and never by position."""

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from unicodedata import normalize

from hopsage.errors import HopsageError, NoColumn
from hopsage.tables.layout import Layout, flag

# For each role, tiers of spellings. The first tier with a match decides; two matches in it are a question for the user.
_SPELLINGS = {
    "user": ["user_id", "customer_id visitor_id member_id reviewer_id client_id", "user customer uid"],
    "item": ["item_id", "product_id movie_id article_id book_id track_id pin_id", "item product movie sku asin"],
    "source": ["source", "source_id source_node src src_id from from_id from_node_id"],
    "target": ["target", "target_id target_node dst dst_id destination to to_id to_node_id"],
    "node": ["node_id", "node"],
    "time": ["time", "timestamp", "datetime date ts event_time created_at"],
    "weight": ["weight"],
    "event": [],
    "graph": [],
}
_ID_ROLES = ("user", "item", "source", "target", "node")


def name_key(name: str) -> str:
    """What is left of a name without its case, spaces, underscores and the like."""
    return re.sub(r"[\s_.#\ufeff-]", "", normalize("NFKC", name)).casefold()


def match_column(names: Sequence[str], wanted: str) -> str | None:
    """The name that is `wanted`, exactly or else but for case, spaces and underscores."""
    if wanted in names:
        return wanted
    return next((name for name in names if name_key(name) == name_key(wanted)), None)


def role_keys(roles: Iterable[str], layout: Layout) -> set[str]:
    """The key of every name that could play one of the roles."""
    names = (name for role in roles for name in chain([_given(role, layout)], *_tiers(role, layout)))
    return {name_key(name) for name in names if name}


def id_keys(layout: Layout) -> set[str]:
    """The key of every name that a column of ids could have."""
    return role_keys(_ID_ROLES, layout) | {"id"}


def find_role(names: Sequence[str], role: str, layout: Layout, *, lone: bool = False) -> str | None:
    """The column that plays `role`. In a table with one `lone` column of ids, plain `id` will do."""
    if given := _given(role, layout):
        if found := match_column(names, given):
            return found
        # Item ids are in two tables, and the option may be meant for either. Other names must be there.
        if not lone and role != "item":
            return None
    for tier in _tiers(role, layout, lone):
        keys = set(map(name_key, tier))
        matches = [name for name in names if name_key(name) in keys]
        if len(matches) > 1:
            raise HopsageError(f"The {role} column could be any of {listed(matches)}. Name it with {_flag(role)}.")
        if matches:
            return matches[0]
    return None


def find_roles(names: Sequence[str], needed: Sequence[str], optional: Sequence[str], layout: Layout) -> dict[str, str]:
    """The column for each role that has one. Those that are `needed`, or that the user named, must."""
    found = {role: find_role(names, role, layout, lone=[role] == [*needed]) for role in (*needed, *optional)}
    if missing := [role for role in found if not found[role] and (role in needed or _given(role, layout))]:
        raise _missing(names, missing, layout)
    return {role: name for role, name in found.items() if name}


@contextmanager
def missing_together() -> Generator[Callable[[], AbstractContextManager[None]]]:
    """Gives a context for each step that may miss a column. The steps all run, and one error then has every message."""
    messages: list[str] = []

    @contextmanager
    def step() -> Generator[None]:
        try:
            yield
        except NoColumn as error:
            messages.append(str(error))

    try:
        yield step
    except HopsageError as error:
        if not messages:
            raise
        messages.append(str(error))
    if messages:
        raise NoColumn("\n".join(messages))


def listed(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def _tiers(role: str, layout: Layout, lone: bool = False) -> list[list[str]]:
    usual = [tier.split() for tier in _SPELLINGS[role]]
    if lone:
        usual[-1].append("id")
    first, last = ([[name] for name in names.get(role, ())] for names in (layout.likely, layout.possible))
    return [*first, *usual, *last]


def _given(role: str, layout: Layout) -> str | None:
    name: str | None = getattr(layout, f"{role}_col")
    return name


def _flag(role: str) -> str:
    return flag(f"{role}_col")


def _missing(names: Sequence[str], roles: Sequence[str], layout: Layout) -> NoColumn:
    wanted = " or ".join(repr(_given(role, layout) or _tiers(role, layout)[0][0]) for role in roles)
    remedies = ", and ".join(f"the {role} column with {_flag(role)}" for role in roles)
    message = f"There is no column {wanted} among {listed(names)}. Name {remedies}."
    if len(names) == 1:
        message += f" If that is several columns, give their separator with {flag('sep')}."
    if any(name[:1].isdigit() or name[-1:].isdigit() for name in names):
        message += f" If the file has no header, name its columns with {flag('columns')}."
    return NoColumn(message)
