"""`hopsage evaluate`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import hopsage
from hopsage.cli import graphs
from hopsage.cli.config import options_of
from hopsage.cli.flags import with_flags
from hopsage.cli.options import Config, Interactions, Items, K, Users
from hopsage.console import print_lines, say
lazy from hopsage.evaluation.result import checked_report

Output = Annotated[Path | None, typer.Option("--output", "-o", help="An .html file for the report.", metavar="FILE")]


class _RecommenderByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if named else ["recommender", *args])


app = typer.Typer(
    cls=_RecommenderByDefault,
    help="Split your data, train, and compare with baselines. `hopsage evaluate INTERACTIONS` is for a recommender.",
    no_args_is_help=True,
)


@app.command()
@with_flags("recommender")
def recommender(
    interactions: Interactions,
    items: Items = None,
    users: Users = None,
    output: Output = None,
    k: K = 20,
    config: Config = None,
    **given: Any,
) -> None:
    """Compare a recommender's methods with each other and with baselines."""
    _report(lambda: hopsage.evaluate(interactions, items, users, k=k, **options_of(config, given)), output)


@app.command()
@with_flags("classifier")
def classifier(output: Output = None, config: Config = None, **given: Any) -> None:
    """Compare a classifier with the features alone, a vote of the neighbours, and the labels' overall shares."""
    options = options_of(config, given)
    labels, read = graphs.take_labels(options), graphs.take_graph(options)
    _report(lambda: hopsage.evaluate_classifier(read(), **labels, **options), output)


@app.command()
@with_flags("link-predictor")
def link_predictor(output: Output = None, config: Config = None, **given: Any) -> None:
    """Compare a link predictor with Adamic-Adar, resource allocation and the product of degrees."""
    options = options_of(config, given)
    read = graphs.take_graph(options)
    _report(lambda: hopsage.evaluate_links(read(), **options), output)


def _report(evaluate: Callable[[], Any], output: Path | None) -> None:
    if output:
        checked_report(output)
    evaluation = evaluate()
    if output:
        evaluation.save(output)
    print_lines(*str(evaluation).splitlines())
    if output and evaluation.model.settings.verbose:
        say(f"The report is in {output}")
