"""All that a task is sent. The rest it reads from the model folder, by memory map."""

from dataclasses import dataclass, field
from pathlib import Path

from hopsage.arrays import Ints
from hopsage.errors import HopsageError
from hopsage.models.living.lineage import Lineage
from hopsage.models.stored.trained import Trained
from hopsage.storage import version


@dataclass(frozen=True)
class Job:
    scratch: Path
    """A folder that is this job's alone."""
    source: Path
    """One version of the model, which the driver has checked."""
    space: str
    version: int
    types: tuple[str, ...]
    """Of the nodes to export."""
    block_size: int | None
    lenders: Ints = field(compare=False)
    """The items that others take as neighbours by their features. Finding them takes a pass over all."""

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.space, self.version)

    def open(self) -> Trained:
        if not self.source.is_dir():
            raise HopsageError(
                f"An executor cannot find {self.source}. Keep the model on storage that all machines have at the same "
                "path, and do not save over it while the job runs."
            )
        state = version.read(self.source, trusted=True)
        del state["model"]
        if (trained := Trained.from_state(state)).lineage.space != self.space:
            raise HopsageError(f"An executor has another model at {self.source}. Give all machines the same one.")
        return trained
