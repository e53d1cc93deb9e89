"""What `evaluate` gives back."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from hopsage.errors import HopsageError
from hopsage.evaluation.charts import line_chart
from hopsage.evaluation.measures import Spread
from hopsage.evaluation.samples import Samples
from hopsage.tables.write import check_writable, replacing

_AT_K = ("hit rate", "recall", "NDCG", "coverage")


@dataclass(frozen=True, repr=False)
class Report:
    table: pd.DataFrame
    """A row for each method and measure. `low` and `high` bound a 95% confidence interval around its `value`."""
    model: Any
    """Trained on the training part alone."""
    notes: list[str]
    template: ClassVar[str]

    def html(self) -> str:
        """One page that needs no other file and no network."""
        templates = Environment(
            loader=PackageLoader(__package__, "page"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
        )
        return templates.get_template(self.template).render(
            evaluation=self, training=self.model.trained.training, line_chart=line_chart
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the report. Whatever happens, `path` is the old file or the new one, whole."""
        with replacing(checked_report(path)) as stream:
            stream.write(self.html().encode(errors="replace"))

    def named(self, measure: str) -> str:
        return measure

    def _grid(self, rows: pd.DataFrame, across: str) -> str:
        margins = (rows["high"] - rows["value"]).clip(lower=rows["value"] - rows["low"]).map(" ±{:.4f}".format)
        rows = rows.assign(cell=rows["value"].map("{:.4f}".format) + margins, measure=rows["measure"].map(self.named))
        grid = rows.pivot_table("cell", "method", across, aggfunc="first", sort=False)
        return grid.rename_axis(index=None, columns=None).to_string()


@dataclass(frozen=True, repr=False)
class GraphEvaluation(Report):
    """Of a classifier or a link predictor."""

    thresholds: pd.DataFrame | None = None
    """For two classes: what each threshold flags, and how well the probabilities of those hold."""
    template = "graph.html"

    def __repr__(self) -> str:
        parts = [f"With the wider side of each 95% interval\n{self._grid(self.table, 'measure')}"]
        return "\n\n".join(
            parts if self.thresholds is None else [*parts, self.thresholds.round(4).to_string(index=False)]
        )


@dataclass(frozen=True, repr=False)
class Evaluation(Report):
    """Of a recommender. Its table also has the task, the items and the number of users."""

    k: int
    spreads: dict[str, Spread]
    samples: Samples
    template = "report.html"

    def __repr__(self) -> str:
        """For each task: every measure over all items, then NDCG by kind of item."""
        parts = []
        for task, rows in self.table.groupby("task", sort=False):
            overall, title = rows["items"] == "all", f"{task}: {rows['users'].iloc[0]:,} users"
            parts.append(f"{title}, with the wider side of each 95% interval\n{self._grid(rows[overall], 'measure')}")
            if len(bands := rows[~overall & (rows["measure"] == "NDCG")]):
                parts.append(f"{task}: NDCG@{self.k} by the item's popularity\n{self._grid(bands, 'items')}")
        return "\n\n".join(parts)

    def named(self, measure: str) -> str:
        return f"{measure}@{self.k}" if measure in _AT_K else measure

    @property
    def results(self) -> dict[str, dict[str, list[Any]]]:
        """The table's rows, by task and by kind of item."""
        results: dict[str, dict[str, list[Any]]] = {}
        for row in self.table.to_dict("records"):
            results.setdefault(row["task"], {}).setdefault(row["items"], []).append(row)
        return results


def checked_report(path: str | PathLike[str]) -> Path:
    if not isinstance(path, str | PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise HopsageError(f"The report is a web page, so its name must end with .html, unlike {path}.")
    check_writable(file := Path(path).expanduser())
    return file
