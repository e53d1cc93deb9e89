"""The same calls from Python, to a hopsage model or to its baseline."""

from functools import partial
from importlib import import_module
from itertools import cycle

from sides.questions import Questions
from sides.timing import typical
from threadpoolctl import threadpool_limits


def asking(call, draw, count=1):
    """Each call gets another question. They are drawn beforehand, since that takes as long as some answers."""
    questions = cycle([draw(count) for _ in range(300)])
    return lambda: call(next(questions))


def lists(name, call, whom, draw, methods):
    for suffix, method in methods.items():
        by_method = partial(call, method=method)
        yield f"{name}, one {whom}{suffix}", asking(by_method, draw)
        yield f"{name}, all {whom}s{suffix}", by_method, partial(by_method, draw(2000))


def work(kind, load, ask, methods):
    """Each piece's name, its call, and maybe a shorter one to warm up with. Changes come last."""
    model = load()
    if kind == "recommender":
        yield "load a recommender and list for one item", asking(lambda ids: load().similar_items(ids), ask.targets)
        yield from lists("similar", model.similar_items, "item", ask.targets, methods)
        yield from lists("recommend", model.recommend, "user", ask.sources, methods)
        yield "embed, all items", model.embeddings
        yield "update, one interaction", asking(model.update, ask.rows)
        yield "update, 1,000 interactions", asking(model.update, ask.rows, 1000)
    elif kind == "classifier":
        yield "load a classifier and predict one node", asking(lambda ids: load().predict(ids), ask.sources)
        yield "predict, one node", asking(model.predict, ask.sources)
        yield "predict, all nodes", model.predict
        yield "update, one edge", asking(model.update, ask.rows)
        yield "update, 1,000 edges", asking(model.update, ask.rows, 1000)
    else:
        yield "predict, one pair", asking(model.predict, ask.rows)
        yield "predict, 1,000 pairs", asking(model.predict, ask.rows, 1000)
        yield "embed, one node", asking(model.embeddings, ask.sources)
        yield "embed, all nodes", model.embeddings


def seconds(library, kind, data, path, only):
    """implicit is faster with one thread for matrices in some calls and with all in others, so it gets the better."""
    ours, found = library == "hopsage", {}
    load = partial(import_module("hopsage" if ours else "sides.baselines").load, path)
    methods = {f" by {method}": method for method in ("embedding", "blend")} if ours else {"": None}
    for name, *calls in work(kind, load, Questions(data), methods):
        if name.startswith(only or ""):
            found[name] = typical(*calls)
            if not ours and kind == "recommender":
                with threadpool_limits(1, "blas"):
                    found[name] = min(found[name], typical(*calls))
    return found
