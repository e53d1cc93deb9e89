"""`hopsage demo`."""

from pathlib import Path
from typing import Annotated

import typer
lazy import pyarrow as pa

import hopsage
from hopsage.cli.output import show, titled
from hopsage.console import say, stdout
lazy from hopsage.cli.shop import generate_shop
lazy from hopsage.storage.folder import check_target


def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also save the model in this folder.", metavar="MODEL")
    ] = None,
) -> None:
    """Train on a small generated shop, and show what it recommends."""
    if output:
        check_target(output)
    say("This demo generates a small shop. Its shoppers, products and purchases are made up.")
    interactions, items = generate_shop()
    model = hopsage.Recommender(hidden=64, epochs=6).fit(interactions, items)

    def display(heading: str, lists: pa.Table) -> None:
        stdout.print(f"\n{heading}", style="bold")
        show(titled(lists.select(["rank", "item_id", "score"]), model.trained))

    titles = items.set_index("item_id")["title"]
    for shopper in ("u1", "u2"):
        bought = titles[interactions["item_id"][interactions["user_id"] == shopper]]
        heading = f"For shopper {shopper}, who last bought: {'; '.join(bought[-4:])}"
        display(heading, next(model.catalogue.recommend([shopper], 5, {})))
    best_seller = interactions["item_id"].mode()[0]
    display(f"Related to: {titles[best_seller]}", next(model.catalogue.similar_items([best_seller], 5, {})))
    if output:
        model.save(output)
        say(f"Saved in {output}")
    else:
        say("To keep this model and explore it: hopsage demo -o shop, then hopsage serve shop")
    say("With your own data: hopsage train recommender INTERACTIONS --items ITEMS -o MODEL")
