"""Each kind of index beside exact search, on trained item vectors: search.py WORK [ITEMS]

The first run generates a shop, trains a recommender on it, and keeps the vectors in the folder WORK. Queries go one at
a time. Each speed-up is over the matrix library's scan of all the vectors, by median time.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import hopsage
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed, Eligible
from hopsage.search.exact import top_k
from hopsage.search.index import Index

WIDTH, STEPS, HISTORY, QUERIES, K = 128, 1500, 10, 200, 20


def shop(items):
    """Items have a department, a shelf, a brand and a style. A user keeps to two shelves and one end of each."""
    random, shelves, users = np.random.default_rng(0), items // 500, items // 4
    shelf, style = np.arange(items) // 500, random.standard_normal((items, 8), np.float32)
    style = style[np.lexsort([style[:, 0], shelf])]
    brand = shelf // 40 * 100 + random.integers(100, size=items)
    first = random.integers(shelves, size=users)
    liked = np.stack([first, (first // 40 * 40 + random.integers(40, size=users)) % shelves], 1)
    shelf_of = np.take_along_axis(liked, random.integers(2, size=(users, HISTORY)), 1)
    place = random.integers(500, size=(users, 1)) + random.normal(0, 60, (users, HISTORY)).astype(int)
    ids = random.permutation(items)
    bought = ids[shelf_of * 500 + np.abs(499 - np.abs(499 - place)).clip(max=499)]
    columns = {"department": shelf // 40, "shelf": shelf, "brand": brand}
    table = {name: np.char.add(name[0], values.astype(str)) for name, values in columns.items()}
    table |= {"item_id": ids, "style": pa.FixedSizeListArray.from_arrays(style.ravel(), 8)}
    interactions = pa.table({"user_id": np.arange(users).repeat(HISTORY), "item_id": bought.ravel()})
    return interactions, pa.table(table).sort_by("item_id")


def trained(work, items):
    """The vectors of all items, and of some users."""
    paths = [work / f"{name}-{items}.npy" for name in ("items", "users")]
    if not paths[1].exists():
        model = hopsage.Recommender(hidden=WIDTH, max_steps=STEPS, ranker=False, fanouts=()).fit(*shop(items))
        work.mkdir(parents=True, exist_ok=True)
        np.save(paths[0], np.stack(model.embeddings().vector))
        np.save(paths[1], np.stack(model.embeddings("users").vector[:QUERIES]))
    return [np.load(path) for path in paths]


def timed(search, queries, vectors, eligible, own):
    """Each query's list, and the median seconds for one. An item's list may not hold the item."""
    lists, seconds = [], []
    for at in range(len(queries)):
        allowed = Allowed(own.take(np.array([at])), eligible)
        start = time.perf_counter()
        lists.append(search(queries[at : at + 1], vectors, K, allowed).places)
        seconds.append(time.perf_counter() - start)
    return lists, np.median(seconds)


def main(work, items=1_000_000):
    vectors, users = trained(Path(work), int(items))
    random = np.random.default_rng(0)
    rows = random.choice(len(vectors), QUERIES, replace=False)
    asked = {"items": (vectors[rows], Bags.each(rows)), "users": (users[:QUERIES], Bags.nothing(QUERIES))}
    filters = {"none": None} | {f"{kept:.0%}": Eligible(random.random(len(vectors)) < kept) for kept in (0.1, 0.01)}
    cases = {(who, kept): (asked[who][0], vectors, filters[kept], asked[who][1]) for kept in filters for who in asked}
    truths = {case: timed(top_k, *given) for case, given in cases.items()}
    scan = min(truths[who, "none"][1] for who in asked)
    print(f"{len(vectors):,} vectors of width {vectors.shape[1]}. A full scan takes {scan * 1e3:.1f} ms.\n")
    print(f"| index | build, s | queries | filter | recall@{K} | ms | speed-up |\n|---|---|---|---|---|---|---|")
    for kind in "exact", "approximate", "lsh":
        Index.build(vectors[:5000], kind)  # so that compiling is not timed
        start = time.perf_counter()
        index = Index.build(vectors, kind)
        built = time.perf_counter() - start
        for (who, kept), given in cases.items():
            lists, seconds = timed(index.search, *given)
            recall = np.mean([np.isin(*pair).mean() for pair in zip(truths[who, kept][0], lists, strict=True)])
            figures = f"{recall:.3f} | {seconds * 1e3:.2f} | {scan / seconds:.0f}x"
            print(f"| {kind} | {built:.1f} | {who} | {kept} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
