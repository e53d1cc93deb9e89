"""Accuracy on test nodes that training saw, beside nodes that it never saw: induction.py TASK_DIR [default|paper]"""

import sys
from pathlib import Path

import pandas as pd

import hopsage


def main(folder, preset="default"):
    edges, nodes, answers = (
        pd.read_parquet(Path(folder) / f"{name}.parquet") for name in ("edges", "nodes", "answers")
    )
    whole, unseen = hopsage.Graph.from_tables(edges, nodes), answers["node_id"]
    without = hopsage.Graph.from_tables(
        edges[~edges.isin(set(unseen)).any(axis=1)], nodes[~nodes["node_id"].isin(unseen)]
    )
    for name, graph in (("present", whole), ("removed", without)):
        model = hopsage.NodeClassifier(preset=preset, verbose=False).fit(graph, "label", split="split")
        predicted = model.predict(unseen, graph=whole)["label"].astype(str)
        print(
            f"test nodes {name} in training: accuracy {(predicted == answers['label'].astype(str)).mean():.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
