"""The file that --config names."""

import tomllib
from pathlib import Path
from typing import Any

from hopsage.console import compiling
from hopsage.errors import HopsageError


def options_of(config: Path | None, given: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, over the contents of the file. If either asks for quiet, compiling is quiet too."""
    options = (_read(config) if config else {}) | {name: value for name, value in given.items() if value is not None}
    for section in "edges", "nodes":
        if config and given.get(section) is None and section in options:
            options[section] = _tables(options[section], section, config)
    if not options.get("verbose", True):
        compiling.command_is_verbose = False
    return options


def _read(config: Path) -> dict[str, Any]:
    """Keys may be spelled as flags are."""
    try:
        written = tomllib.loads(config.read_text("utf-8-sig"))
    except OSError as error:
        raise HopsageError(f"Cannot read {config}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise HopsageError(f"{config} is not TOML in UTF-8: {error}. Write lines such as: hidden = 128") from None
    return {"random_state" if key == "seed" else key.replace("-", "_"): value for key, value in written.items()}


def _tables(written: Any, section: str, config: Path) -> Any:
    """As `Graph.from_tables` takes them: a path, or paths by type, or by source type, relation and target type.

    Paths start from the file's folder.
    """

    def source(value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("table"), str):
            return value | {"table": source(value["table"])}
        if not isinstance(value, str):
            example = 'account.uses.device = "logins.csv"' if section == "edges" else 'account = "accounts.csv"'
            raise HopsageError(f"In {config}, [{section}] must have lines such as: {example}")
        return str(config.parent / Path(value).expanduser())

    def flattened(value: Any, key: tuple[str, ...], depth: int) -> dict[tuple[str, ...], Any]:
        if len(key) == depth or not isinstance(value, dict) or isinstance(value.get("table"), str):
            return {key: source(value)}
        return {
            full: table
            for name, inner in value.items()
            for full, table in flattened(inner, (*key, name), depth).items()
        }

    if isinstance(written, str):
        return source(written)
    tables = flattened(written, (), 3 if section == "edges" else 1)
    return {key[0] if len(key) == 1 else key: table for key, table in tables.items()}
