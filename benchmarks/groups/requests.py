"""`hopsage serve` beside the baselines behind FastAPI, which have the same routes."""

import time
from itertools import count, product

import uvloop
from groups import inputs
from groups.bench import row
from serving import await_warm, gets, load, posts, started
from sides.questions import Questions

SECONDS, CROWD, IDS = 0.7, 32, 5000
SERVERS = {"hopsage": ("-m", "hopsage", "serve", "--port", "0"), "implicit": ("-m", "sides.baseline_server")}


def loads(kind, ask):
    """Endless requests, and the numbers of connections to send them on. Writes come last."""
    rows = (ask.rows(1)[0] for _ in count())
    if kind == "recommender":
        lists = ("/similar", "item_id", ask.targets(IDS)), ("/recommend", "user_id", ask.sources(IDS))
        return {
            f"GET {path} by {method}": (gets(f"{path}?method={method}&{key}=", ids), (1, CROWD))
            for (path, key, ids), method in product(lists, ("embedding", "blend"))
        } | {"POST /interactions": (posts("/interactions", rows), (1,))}
    if kind == "classifier":
        return {
            "GET /predict, a node": (gets("/predict?node_id=", ask.sources(IDS)), (1, CROWD)),
            "POST /edges": (posts("/edges", rows), (1,)),
        }
    return {
        "GET /predict, a pair": (gets(f"/predict?source={ask.sources(1)[0]}&target=", ask.targets(IDS)), (1,)),
        "GET /embed": (gets("/embed?node_id=", ask.sources(IDS)), (1,)),
    }


def served(bench, library, model, kind, data):
    """Seconds from the start to the first answer, and then requests a second under each load."""
    asked = loads(kind, Questions(data))
    python, start, rates = bench.python(library), time.perf_counter(), {}
    with started(*SERVERS[library], model, python=python) as (_, port):
        for work, (stream, crowds) in asked.items():
            uvloop.run(load(port, stream, 1, 0))
            if not rates:
                first = time.perf_counter() - start
                await_warm(port, kind)
            for crowd in crowds:
                uvloop.run(load(port, stream, crowd, 0))
                rates[f"{work}, {crowd} at a time"] = uvloop.run(load(port, stream, crowd, SECONDS))[0]
    return first, rates


def requests(bench):
    for size, kind in product(bench.sizes, inputs.BASELINES):
        data, peer = inputs.data_for(bench, kind, size), f"{inputs.BASELINES[kind]} behind FastAPI"
        with inputs.copies(bench, kind, size) as models:
            with started(*SERVERS["hopsage"], models["hopsage"]) as (_, port):
                await_warm(port, kind)  # so that its kernels are compiled
            firsts, (ours, theirs) = zip(
                *(served(bench, one, model, kind, data) for one, model in models.items()), strict=True
            )
        where = "HTTP", inputs.described(kind, size)
        row(f"start-up: a {kind}'s first answer, s", *where, *firsts, peer)
        for work, rate in ours.items():
            row(f"{work}, requests a second", *where, rate, theirs[work], peer, more_is_better=True)
