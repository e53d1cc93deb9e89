"""`hopsage info`."""

from rich.filesize import decimal

from hopsage.cli.options import Model
from hopsage.console import print_lines
from hopsage.presets import names_for
lazy from hopsage.storage.folder import has_log, read_manifest

_LOGGED = "These counts leave out a server's latest writes, which are in the folder's log. Answers include them."


def info(model: Model) -> None:
    """Describe a model: its data, features, training and settings."""
    manifest = read_manifest(model)
    state = manifest.state
    lines = [
        f"{state['model']}: {manifest.version}, format {manifest.format_version}, {decimal(manifest.size)}",
        *([f"vector space {state['lineage']['space']}, compared by cosine"] if "lineage" in state else []),
        *state["report"],
        *([_LOGGED] if has_log(model) else []),
        "Settings:",
        *(f"  {name} = {value}" for name, value in state["settings"].items() if name in names_for(state["model"])),
    ]
    print_lines(*lines)
