"""Train with default settings on the real tasks, through the command line, and score the results.

    python benchmarks/quality.py TASKS [--only retail,cora] [--model classifier] [--seeds 3]

TASKS holds score.py and a data folder with one folder for each task. Scoring needs scikit-learn.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

METHODS = ("blend", "embedding", "walk")


def hopsage(*args):
    subprocess.run([sys.executable, "-m", "hopsage", *map(str, args)], check=True)


def jobs(task):
    """For each model that a task calls for: how to train it, and how to answer each kind of question."""
    if (task / "train.parquet").exists():
        items = ["--items", task / "items.parquet"] if (task / "items.parquet").exists() else []
        new, questions = task / "new_items.parquet", {}
        for method in METHODS:
            questions[f"{method} for-you"] = ["recommend", "--method", method]
            questions[f"{method} related"] = ["similar", "--method", method]
        if new.exists():
            questions["update"] = ["update", "--items", new]
            questions |= {f"{m} new-items": ["recommend", "--among", new, "--method", m] for m in METHODS[:2]}
        yield ["recommender", task / "train.parquet", *items], questions
    if (task / "edges.parquet").exists():
        nodes = ["--nodes", task / "nodes.parquet"]
        yield (
            ["classifier", task / "edges.parquet", *nodes, "--label", "label", "--split", "split"],
            {"labels": ["predict"]},
        )
    if (task / "link_edges.parquet").exists():
        nodes += ["--ignore", "label", "--ignore", "split"]
        yield ["embedder", task / "edges.parquet", *nodes], {"vectors": ["embed"]}
        pairs = ["predict", "--pairs", task / "link_pairs.parquet"]
        yield ["link-predictor", task / "link_edges.parquet", *nodes], {"links": pairs}


def run(scorer, task, training, questions, seed):
    with tempfile.TemporaryDirectory() as folder:
        model, out, start = Path(folder) / "model", Path(folder) / "out.parquet", time.perf_counter()
        hopsage("train", *training, "--seed", seed, "--quiet", "-o", model)
        figures = {"training seconds": time.perf_counter() - start}
        for question, (command, *options) in questions.items():
            hopsage(command, model, *options, *([] if command == "update" else ["-o", out]))
            if command != "update":
                scores = json.loads(subprocess.check_output([sys.executable, scorer, task, question.split()[-1], out]))
                figures |= {f"{question} {name}": value for name, value in scores.items() if "recall" not in name}
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--only")
    parser.add_argument("--model")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    data = options.tasks / "data"
    for task in [data / name for name in options.only.split(",")] if options.only else sorted(data.iterdir()):
        for training, questions in (job for job in jobs(task) if options.model in (None, job[0][0])):
            runs = [run(options.tasks / "score.py", task, training, questions, seed) for seed in range(options.seeds)]
            figures = ", ".join(f"{name} {mean(one[name] for one in runs):.4g}" for name in runs[0])
            print(f"{task.name}, {training[0]}: {figures}", flush=True)


if __name__ == "__main__":
    main()
