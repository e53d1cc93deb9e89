"""HopsageError is the one error that users need to catch."""

lazy from importlib.metadata import requires


class HopsageError(Exception):
    """Something that the user can put right. The message names the cause and says what to do."""


class UnknownId(HopsageError):
    """An item or node that the model does not know."""


class NoColumn(HopsageError):
    """A table lacks a column that is needed, or that the user named."""


class NoRows(HopsageError):
    """A table with no rows, which is a fault in training and a quiet day in an update."""


def missing_extra(what: str, extra: str, error: ImportError) -> HopsageError:
    """It names the extra's own packages: hopsage is not on PyPI, so `hopsage[extra]` might fetch a stranger's."""
    marked = (line.partition(";") for line in requires("hopsage") or [])
    packages = " ".join(f'"{package.strip()}"' for package, _, marker in marked if f"'{extra}'" in marker)
    return HopsageError(f"{what} needs the extra '{extra}' ({error}). Install it with: pip install {packages}")
