"""Predict a hundred functions of proteins, in tissues that training never saw. The data is generated.

Each tissue is a graph, and the same protein ids come again in each. A protein's functions follow from the module that
it works in, which its own measurements show only faintly.
"""

import numpy as np
import pandas as pd

import hopsage

MODULES, FUNCTIONS = 20, 100
_nature = np.random.default_rng(0)
SIGNATURES, DUTIES = _nature.standard_normal((MODULES, 16)), _nature.random((MODULES, FUNCTIONS)) < 0.3


def generate(tissues, proteins=300, seed=0):
    random, edges, nodes = np.random.default_rng(seed), [], []
    for tissue in tissues:
        module = random.integers(MODULES, size=proteins)
        chances = np.where(module[:, None] == module, 0.5, 0.005)
        source, target = np.nonzero(np.triu(random.random(chances.shape) < chances, 1))
        edges.append(pd.DataFrame({"tissue": tissue, "source": source, "target": target}))
        measured = pd.DataFrame(SIGNATURES[module] + 3 * random.standard_normal((proteins, 16))).add_prefix("assay_")
        functions = pd.DataFrame(DUTIES[module].astype(int)).add_prefix("go_")
        nodes.append(pd.concat([measured, functions], axis=1).assign(tissue=tissue, node_id=range(proteins)))
    return pd.concat(edges), pd.concat(nodes)


if __name__ == "__main__":
    graph = hopsage.Graph.from_tables(*generate([f"tissue {n}" for n in range(12)]), graph_col="tissue")
    model = hopsage.NodeClassifier(hidden=64, epochs=15).fit(graph, "go_*")  # validation holds out whole tissues

    edges, nodes = generate(["liver", "lung"], seed=1)
    found = model.predict(graph=hopsage.Graph.from_tables(edges, nodes, graph_col="tissue"))
    print(found)

    true = nodes.melt(["tissue", "node_id"], model.classes, "label").query("value == 1")
    micro_f1 = 2 * len(found.merge(true)) / (len(found) + len(true))
    print(f"micro-F1 on new tissues: {micro_f1:.3f}")
