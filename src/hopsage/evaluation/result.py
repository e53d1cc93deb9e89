"""What `evaluate` gives back."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from hopsage.errors import HopsageError
from hopsage.evaluation.charts import line_chart
from hopsage.evaluation.measures import Spread
from hopsage.evaluation.samples import Samples
from hopsage.models.recommender import Recommender
from hopsage.tables.write import check_writable, replacing

_AT_K = ("hit rate", "recall", "NDCG", "coverage")


@dataclass(frozen=True, repr=False)
class Evaluation:
    table: pd.DataFrame
    """task, items, method, measure, value, low, high, users. `low` and `high` bound a 95% confidence interval."""
    k: int
    model: Recommender
    """Trained on the training part alone."""
    notes: list[str]
    spreads: dict[str, Spread]
    samples: Samples

    def __repr__(self) -> str:
        """For each task: every measure over all items, then NDCG by kind of item."""
        parts = []
        for task, rows in self.table.groupby("task", sort=False):
            margins = (rows["high"] - rows["value"]).clip(lower=rows["value"] - rows["low"]).map(" ±{:.4f}".format)
            rows = rows.assign(
                cell=rows["value"].map("{:.4f}".format) + margins, measure=rows["measure"].map(self.named)
            )
            overall = rows["items"] == "all"
            for title, some, across in (
                (
                    f"{task}: {rows['users'].iloc[0]:,} users, with the wider side of each 95% interval",
                    rows[overall],
                    "measure",
                ),
                (
                    f"{task}: NDCG@{self.k} by the item's popularity",
                    rows[~overall & rows["measure"].str.match("NDCG")],
                    "items",
                ),
            ):
                grid = some.pivot_table("cell", "method", across, aggfunc="first", sort=False)
                parts.append(f"{title}\n{grid.rename_axis(index=None, columns=None).to_string()}")
        return "\n\n".join(parts)

    def named(self, measure: str) -> str:
        return f"{measure}@{self.k}" if measure in _AT_K else measure

    def html(self) -> str:
        """One page that needs no other file and no network."""
        templates = Environment(
            loader=PackageLoader(__package__, "page"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
        )
        results: dict[str, Any] = {}
        for row in self.table.to_dict("records"):
            results.setdefault(row["task"], {}).setdefault(row["items"], []).append(row)
        training = self.model.trained.training
        return templates.get_template("report.html").render(
            evaluation=self, results=results, training=training, line_chart=line_chart
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the report. Whatever happens, `path` is the old file or the new one, whole."""
        with replacing(checked_report(path)) as stream:
            stream.write(self.html().encode(errors="replace"))


def checked_report(path: str | PathLike[str]) -> Path:
    if not isinstance(path, str | PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise HopsageError(f"The report is a web page, so its name must end with .html, unlike {path}.")
    check_writable(file := Path(path).expanduser())
    return file
