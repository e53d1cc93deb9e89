"""What a trained model does when it is called from Python."""

from itertools import product

from groups import inputs
from groups.bench import row


def compare(bench, kind, data, models, size, only=None):
    """A baseline has one method, which stands beside each of ours."""
    ours, theirs = (
        bench.side(library, "calls.seconds", library=library, kind=kind, data=data, path=path, only=only)
        for library, path in models.items()
    )
    for work, seconds in ours.items():
        row(f"{work}, ms", "Python", size, 1e3 * seconds, 1e3 * theirs[work.split(" by ")[0]], inputs.BASELINES[kind])


def calls(bench):
    for size, kind in product(bench.sizes, inputs.BASELINES):
        data, models = inputs.data_for(bench, kind, size), inputs.models(bench, kind, size)
        compare(bench, kind, data, models, inputs.described(kind, size))
