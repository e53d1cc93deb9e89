"""What updates cost, and what they lose: updates.py TASK WORK

TASK has train.parquet and test.parquet. A model is trained on a random 90% of the first, and takes the rest as updates.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sides.timing import timed

import hopsage


def ndcg(model, test, method):
    lists = model.recommend(test["user_id"].unique(), method=method)
    gains = (1 / np.log2(1 + lists.merge(test)["rank"])).groupby(lists.merge(test)["user_id"]).sum()
    best = np.cumsum(1 / np.log2(np.arange(2, 22)))
    sizes = test.groupby("user_id").size().clip(upper=20)
    return (gains.reindex(sizes.index, fill_value=0) / best[sizes - 1]).mean()


def on_a_task(task, work):
    rows, test = pd.read_parquet(task / "train.parquet"), pd.read_parquet(task / "test.parquet")
    later, test = np.random.default_rng(0).random(len(rows)) < 0.1, test[["user_id", "item_id"]].drop_duplicates()
    items = task / "items.parquet" if (task / "items.parquet").exists() else None
    training = timed(lambda: hopsage.Recommender(verbose=False).fit(rows[~later], items).save(work / task.name))
    model, updates = hopsage.load(work / task.name), rows[later].sample(frac=1, random_state=0)
    stale = ndcg(model, test, "blend")
    costs = [timed(lambda at=at: model.update(updates[at : at + 1000])) for at in range(0, len(updates), 1000)]
    print(f"training {training:.0f} s; 1,000 interactions: first {costs[0]:.3f} s, then {np.median(costs):.3f} s")
    before = {method: ndcg(model, test, method) for method in ("blend", "embedding")}
    model.refresh()
    for method, figure in before.items():
        print(f"{method} NDCG@20 after {len(costs)} updates {figure:.4f}, refreshed {ndcg(model, test, method):.4f}")
    print(f"blend with no updates {stale:.4f}")


def by_size(items):
    """Median milliseconds of one request of each kind, on a generated shop."""
    random, users = np.random.default_rng(0), 2 * items

    def interactions(count):
        popular = (items * random.random(count) ** 2).astype(int)
        return pd.DataFrame({"user_id": random.integers(users, size=count), "item_id": popular})

    def catalogue(ids):
        tags = [f"a{n}|b{m}" for n, m in random.integers(200, size=(len(ids), 2))]
        return pd.DataFrame({"item_id": ids, "price": random.lognormal(size=len(ids)), "tags": tags})

    model = hopsage.Recommender(hidden=64, max_steps=10, ranker=False, walks=100, verbose=False)
    model.fit(interactions(20 * items), catalogue(np.arange(items))).warm()
    requests = {
        "an interaction": lambda _: (model.update, {"interactions": interactions(1).to_dict("records")}),
        "a new item": lambda at: (model.update, {"items": catalogue([items + at]).to_dict("records")}),
        "a changed item": lambda at: (model.update, {"items": catalogue([97 * at]).to_dict("records")}),
        "removing an item": lambda at: (model.remove, {"items": [items // 2 + at]}),
        "removing a user": lambda at: (model.remove, {"users": [at], "unknown": "skip"}),
        "a list": lambda at: (model.recommend, {"user_ids": [1000 + at]}),
    }
    calls = {name: [request(at) for at in range(60)] for name, request in requests.items()}
    return {name: 1000 * np.median([timed(lambda c=c, o=o: c(**o)) for c, o in some]) for name, some in calls.items()}


if __name__ == "__main__":
    if len(sys.argv) > 1:
        on_a_task(*map(Path, sys.argv[1:]))
    small, large = by_size(30_000), by_size(300_000)
    for name in small:
        print(
            f"{name}: {small[name]:.1f} ms at 30,000 items, and {large[name] / small[name]:.2f} times that at 300,000"
        )
