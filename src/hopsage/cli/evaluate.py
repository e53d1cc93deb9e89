"""`hopsage evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hopsage
from hopsage.cli.flags import INTERACTION_COLUMNS, merged, with_flags
from hopsage.cli.opening import K
from hopsage.cli.train import Config, Interactions, Items
from hopsage.console import print_lines, say


@with_flags("recommender", *INTERACTION_COLUMNS)
def evaluate(
    interactions: Interactions,
    items: Items = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="An .html file for the report.")] = None,
    k: K = 20,
    config: Config = None,
    **given: Any,
) -> None:
    """Split your interactions, train, and compare the recommender with baselines."""
    from hopsage.evaluation.result import checked_report

    if output:
        checked_report(output)
    evaluation = hopsage.evaluate(interactions, items, k=k, **merged(config, given))
    if output:
        evaluation.save(output)
    print_lines(*str(evaluation).splitlines())
    if output and evaluation.model.settings.verbose:
        say(f"The report is in {output}")
