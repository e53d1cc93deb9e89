"""Saving a model into a folder that others may be writing to."""

from os import PathLike
from pathlib import Path

from hopsage.errors import HopsageError
from hopsage.models.living.carrying import carry_over
from hopsage.models.model import Model, writing
from hopsage.models.stored.loading import load
from hopsage.storage import folder, locks


def save(model: Model, path: str | PathLike[str]) -> None:
    version = model.version
    with folder.saving(path) as target, writing:  # in the order in which a server takes them
        is_home = model.origin is not None and model.origin.folder == target
        current = folder.current_number(target)
        if current and is_home:
            _reconcile(model, target)
        elif current:
            _supersede(model, target)
        number = max(current, version) + 1
        position = folder.save(target, {"model": model.kind, **model.trained.state(number)}, number)
        model.saved_as(number)
        model.saves[target] = position
        if is_home:
            model.origin, model.trained_further = position, False


def _reconcile(model: Model, target: Path) -> None:
    """For a model that came from this folder, which may have changed since. An update is cheap to redo, and is refused.

    Further training is not, and a server may take a write at any time. So such a model takes the changes over.
    """
    assert model.origin is not None
    if folder.since(model.origin) == ([], model.origin):
        return
    if not model.trained_further or (other := load(target)).trained.lineage.space != model.trained.lineage.space:
        raise _changed(target)
    carry_over(model, other)


def _supersede(model: Model, target: Path) -> None:
    """Any other model replaces the folder's, but not a server's writes, nor updates to what it saved there itself."""
    if not (folder.has_log(target) or locks.is_served(target)):
        last = model.saves.get(target)
        if last and folder.since(last) is None and _was_updated(target, model, last.number):
            raise _changed(target)
        return
    try:
        if (served := load(target)).kind != model.kind:
            raise HopsageError(f"It holds a server's {served.kind}, and this is a {model.kind}.")
        carry_over(model, served)
    except HopsageError as error:
        raise HopsageError(
            f"Saving in {target} would lose what a server was told. {error} "
            "Save to another folder, or stop any server and delete this one."
        ) from error


def _was_updated(target: Path, model: Model, version: int) -> bool:
    theirs = load(target).trained.lineage
    return theirs.space == model.trained.lineage.space and any((own > version).any() for own in theirs.stamps.values())


def _changed(target: Path) -> HopsageError:
    return HopsageError(
        f"{target} has changed since this model was loaded from it or saved in it, and saving would undo that. "
        "Load it again and repeat the change, or save to another folder."
    )
