"""Whole commands, from the start of the process to its end. A baseline's script takes the same arguments."""

import sys
from functools import partial
from itertools import product

import pandas as pd
from groups import inputs
from groups.bench import HOPSAGE, row, run
from sides.questions import Questions
from sides.timing import typical


def arguments(kind, ask, scratch):
    """For each piece of work, a function that gives a command and its options. Only a query may be asked twice."""
    out = "-o", scratch / "out.parquet"

    def file():
        pd.DataFrame(ask.rows(1000)).to_csv(path := scratch / "rows.csv", index=False)
        return path

    return {
        "recommender": {
            "similar, one item": lambda: ("similar", "--item", *ask.targets(1)),
            "recommend, one user": lambda: ("recommend", "--user", *ask.sources(1)),
            "similar, all items by embedding": lambda: ("similar", "--method", "embedding", *out),
            "recommend, all users by embedding": lambda: ("recommend", "--method", "embedding", *out),
            "embed, all items": lambda: ("embed", *out),
            "update and save, 1,000 interactions": lambda: ("update", "--interactions", file()),
        },
        "classifier": {
            "predict, one node": lambda: ("predict", "--node", *ask.sources(1)),
            "predict, all nodes": lambda: ("predict", *out),
            "update and save, 1,000 edges": lambda: ("update", "--edges", file()),
        },
        "link-predictor": {
            "predict, 1,000 pairs": lambda: ("predict", "--pairs", file(), *out),
            "embed, all nodes": lambda: ("embed", *out),
        },
    }[kind]


def call(program, model, words):
    command, *options = words()
    run(*program, command, model, *options)


def commands(bench):
    programs = {"hopsage": HOPSAGE, "implicit": (bench.python("implicit"), "-m", "sides.baseline_cli")}
    for size, kind in product(bench.sizes, inputs.BASELINES):
        with inputs.copies(bench, kind, size) as models, inputs.copies(bench, kind, "small") as small:
            asked, warming = (
                arguments(kind, Questions(inputs.data_for(bench, kind, one)), models["hopsage"].parent)
                for one in (size, "small")
            )
            for work, words in asked.items():
                figures = [
                    typical(
                        partial(call, program, models[one], words), partial(call, program, small[one], warming[work])
                    )
                    for one, program in programs.items()
                ]
                row(f"{work}, s", "command line", inputs.described(kind, size), *figures, inputs.BASELINES[kind])


def start(bench):
    def beside_torch(work, size, *words):
        figures = [typical(partial(run, *one)) for one in ((*HOPSAGE, *words), (sys.executable, "-c", "import torch"))]
        row(f"start-up: `{work}`, s", "command line", size, *figures, '`python -c "import torch"`')

    beside_torch("--help", "", "--help")
    for size in bench.sizes:
        shop, items = inputs.shop(bench, size), inputs.described("recommender", size)
        model = inputs.model_of(bench, "hopsage", "recommender", shop, inputs.WIDTH)
        beside_torch("info", items, "info", model)
        beside_torch("similar --item", items, "similar", model, "--item", *Questions(shop).targets(1))
