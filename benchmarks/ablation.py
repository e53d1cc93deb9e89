"""Add PinSage's ideas one at a time, take the default's away, and vary neighbourhood and batch size.

    python benchmarks/ablation.py TASKS [--only paper,default,sizes] [--on retail,citeulike]

TASKS is as for quality.py. Each figure is a geometric mean over the tasks. Scoring needs scikit-learn.
"""

import argparse
import runpy
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import hopsage

# Smaller than the preset, so that the whole table takes minutes. Hard negatives reach three for each pair.
PAPER = {"preset": "paper", "hidden": 128, "fanouts": (20, 20), "epochs": 4}
EASY = PAPER | {"hard_negatives": 0}
UNTRAINED = {"max_steps": 1, "learning_rate": 1e-9, "fanouts": ()}

# For each table: the tasks that it runs on unless told otherwise, and each row's settings and method.
TABLES = {
    "paper": (
        "retail,movielens",
        {
            "content only": (EASY, "content"),
            "max pooling": (EASY | {"aggregator": "max-pool"}, "embedding"),
            "mean pooling": (EASY | {"aggregator": "mean-pool"}, "embedding"),
            "mean pooling, hard negatives": (PAPER | {"aggregator": "mean-pool"}, "embedding"),
            "importance pooling, hard negatives": (PAPER, "embedding"),
            "default, embeddings": ({}, "embedding"),
            "default, blend": ({}, "blend"),
        },
    ),
    "sizes": (
        "retail,movielens",
        {
            **{f"{size} neighbours": (PAPER | {"fanouts": (size, size)}, "embedding") for size in (5, 20, 50)},
            **{f"batches of {size}": (PAPER | {"batch_size": size}, "embedding") for size in (512, 1024, 2048)},
        },
    ),
    "default": (
        "retail,movielens,citeulike,games,gowalla",
        {
            "blend": ({}, "blend"),
            "blend, untrained embeddings": (UNTRAINED, "blend"),
            "embeddings": ({}, "embedding"),
            "embeddings, no convolution": ({"fanouts": ()}, "embedding"),
        },
    ),
}


def run(scorer, task, settings, methods):
    """For each method: training seconds, and each measure that the task has."""

    def score(kind, lists):
        lists = lists.astype({column: str for column in lists if column.endswith("_id")})
        return list(scorer(task, kind, lists).values())[-1]

    items, new, start = task / "items.parquet", task / "new_items.parquet", time.perf_counter()
    model = hopsage.Recommender(verbose=False, **settings).fit(
        task / "train.parquet", items if items.exists() else None
    )
    figures = {method: {"seconds": time.perf_counter() - start} for method in methods}
    for method, found in figures.items():
        found["for-you"] = score("for-you", model.recommend(method=method))
        found["related"] = score("related", model.similar_items(method=method))
    if new.exists():
        known = len(model.graph.subjects)
        arrivals = model.update(items=new).embeddings()["item_id"][known:]
        for method, found in figures.items():
            found["new-items"] = score("new-items", model.recommend(method=method, among=arrivals))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--only", default=",".join(TABLES))
    parser.add_argument("--on")
    options = parser.parse_args()
    scorer, done = runpy.run_path(options.tasks / "score.py")["score"], {}
    everything = [
        (hopsage.Recommender(**given).settings, method)
        for _, rows in TABLES.values()
        for given, method in rows.values()
    ]
    for tasks, rows in (TABLES[name] for name in options.only.split(",")):
        tasks = (options.on or tasks).split(",")
        print(f"\n| on {', '.join(tasks)} | for-you | related | new items | all | seconds |\n|---|---|---|---|---|---|")
        for name, (given, method) in rows.items():
            settings = hopsage.Recommender(**given).settings
            for task in (task for task in tasks if (task, settings) not in done):
                methods = {theirs for other, theirs in everything if other == settings}
                done[task, settings] = run(scorer, options.tasks / "data" / task, given, methods)
                print(task, given, done[task, settings], file=sys.stderr, flush=True)
            found = [done[task, settings][method] for task in tasks]
            columns = [[one[key] for one in found if key in one] for key in ("for-you", "related", "new-items")]
            means = [geometric_mean(column or [float("nan")]) for column in (*columns, [x for c in columns for x in c])]
            seconds = geometric_mean(one["seconds"] for one in found)
            print(f"| {name} | {' | '.join(f'{mean:.4f}' for mean in means)} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
