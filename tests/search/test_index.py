import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hopsage.errors import HopsageError
from hopsage.kernels.threads import using_threads
from hopsage.ranking.queries import unit
from hopsage.sampling.block import Bags
from hopsage.search import index as indexes
from hopsage.search.allowed import Allowed, Eligible
from hopsage.search.exact import top_k
from hopsage.search.index import Index
from hopsage.storage import version

ROWS, WIDTH, ASKED, K = 20_000, 24, 40, 10
CENTRES = np.random.default_rng(0).standard_normal((100, WIDTH), np.float32)
every_kind = pytest.mark.parametrize("kind", ["exact", "approximate", "lsh"])


def clustered(count, seed):
    """Row `r` is in cluster `r % 100`."""
    noise = np.random.default_rng(seed).standard_normal((count, WIDTH), np.float32)
    return unit(CENTRES[np.arange(count) % 100] + 0.3 * noise)


VECTORS, QUERIES, ANYTHING = clustered(ROWS, 1), clustered(ASKED, 2), Allowed.anything(ASKED)


@cache
def built(kind):
    return Index.build(VECTORS, kind, seed=0)


def same(one, other):
    return all(np.array_equal(getattr(one, part), getattr(other, part)) for part in ("offsets", "places", "weights"))


def recall(index, queries, vectors, allowed):
    """Against exact search, after checking what every kind promises."""
    found, truth = index.search(queries, vectors, K, allowed), top_k(queries, vectors, K, allowed)
    assert np.array_equal(found.sizes, truth.sizes)
    for q in range(len(queries)):
        own = np.array([q])
        listed, mask = found.take(own), np.zeros(len(vectors), np.bool_)
        mask[listed.places] = True if allowed.eligible is None else allowed.eligible.mask[listed.places]
        assert same(
            listed, top_k(queries[own], vectors, K, Allowed(allowed.banned.take(own), Eligible(mask), allowed.groups))
        )
    return np.isin(truth.owners * len(vectors) + truth.places, found.owners * len(vectors) + found.places).mean()


@settings(max_examples=60)
@given(
    st.sampled_from([0, 1, 3, 21]),
    st.sampled_from([0, 1, 63, 65, 3000]),
    st.sampled_from([1, 6, 64, 130]),
    st.sampled_from([1, 20, 100]),
    st.sampled_from([None, 0, 0.03, 0.3, 0.9]),
    st.sampled_from(["spread", "tied", "close", "lopsided"]),
    st.integers(0, 99),
)
def test_the_exact_index_agrees_with_top_k_to_the_last_digit(asked, rows, width, k, kept, shape, seed):
    random = np.random.default_rng(seed)
    values = random.standard_normal((asked + rows, width), np.float32)
    values = {"spread": values, "tied": values.round(), "close": 1 + values / 300, "lopsided": values**7}[shape]
    queries, vectors = np.split(unit(values), [asked])
    banned = Bags.sized(np.full(asked, 3), random.integers(rows + 5, size=3 * asked), np.ones(3 * asked, np.float32))
    eligible = None if kept is None else Eligible(random.random(rows) < kept)
    allowed = Allowed(banned, eligible, rows + random.integers(5, size=rows))

    assert same(Index.build(vectors, "exact").search(queries, vectors, k, allowed), top_k(queries, vectors, k, allowed))


def test_the_exact_index_agrees_over_several_chunks():
    vectors = clustered(140_000, 3)
    allowed = Allowed(ANYTHING.banned, Eligible(np.arange(len(vectors)) % 7 > 0))
    assert same(Index.build(vectors, "exact").search(QUERIES, vectors, K, allowed), top_k(QUERIES, vectors, K, allowed))


def rules():
    chance, rows = np.random.default_rng(4).random(ROWS), np.arange(ROWS)
    return {
        "none": ANYTHING,
        "the best are banned": Allowed(top_k(QUERIES, VECTORS, 60, ANYTHING)),
        "the own cluster is banned": Allowed(Bags.each(ROWS + np.arange(ASKED)), groups=ROWS + rows % 100),
        "whole clusters are removed": Allowed(ANYTHING.banned, Eligible(rows % 100 >= 20, broad=True)),
        "a third": Allowed(ANYTHING.banned, Eligible(chance < 0.3)),
        "a hundredth": Allowed(ANYTHING.banned, Eligible(chance < 0.01)),
        "fewer than k": Allowed(ANYTHING.banned, Eligible(rows < 4, broad=True)),
    }


@pytest.mark.parametrize(("kind", "floor"), [("exact", 1), ("approximate", 0.95), ("lsh", 0.7)])
def test_lists_are_full_allowed_exactly_scored_and_near(kind, floor):
    for name, allowed in rules().items():
        assert recall(built(kind), QUERIES, VECTORS, allowed) >= floor, name


@every_kind
def test_a_narrow_filter_is_searched_exactly(kind):
    allowed = rules()["a hundredth"]
    assert recall(built(kind), QUERIES[:2], VECTORS, allowed.take(np.arange(2))) == 1


@every_kind
def test_an_answer_depends_on_neither_batch_nor_threads(kind):
    banned = top_k(QUERIES, VECTORS, 200, ANYTHING)
    allowed = Allowed(banned.where(banned.ranks < 5 * banned.owners))
    with using_threads(1):
        index = Index.build(VECTORS, kind, seed=0)
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(lambda q: index.search(QUERIES[q], VECTORS, K, allowed.take(q)), np.arange(ASKED)[:, None])
    assert same(Bags.joined(list(alone)), built(kind).search(QUERIES, VECTORS, K, allowed))


@every_kind
@pytest.mark.parametrize(("count", "settles"), [(30, False), (1000, True), (12_000, True)])
def test_changed_rows_are_found_at_their_new_place_and_the_old_index_stays(kind, count, settles):
    old, moved = built(kind), np.arange(count)
    before = old.search(QUERIES, VECTORS, K, ANYTHING)
    vectors = np.concatenate([VECTORS, clustered(count, 5)])
    vectors[moved] = -vectors[moved]
    index = old.changed(np.r_[moved, ROWS + moved], vectors)
    vectors[moved[:20]] = clustered(21, 6)[1:]
    index = index.changed(moved[19::-1], vectors)

    assert (len(index.recent) == 20) == settles
    rows = np.r_[moved[:30], ROWS + moved[:30]]
    assert np.array_equal(index.search(vectors[rows], vectors, 1, Allowed.anything(60)).places, rows)
    assert recall(index, np.r_[VECTORS[:20], QUERIES[:20]], vectors, ANYTHING) >= (1 if kind == "exact" else 0.95)
    assert same(old.search(QUERIES, VECTORS, K, ANYTHING), before)


@every_kind
def test_rows_that_it_was_not_told_of_are_found(kind):
    found = built(kind).search(QUERIES, np.r_[VECTORS, QUERIES], 1, ANYTHING)
    assert np.array_equal(found.places, ROWS + np.arange(ASKED))


@every_kind
def test_a_tiny_catalogue_is_searched_exactly(kind):
    for vectors in VECTORS[:1], VECTORS[:70], np.zeros((5, WIDTH), np.float32):
        assert recall(Index.build(vectors, kind), QUERIES[:3], vectors, Allowed.anything(3)) == 1


@every_kind
def test_a_saved_index_answers_and_changes_alike(kind, tmp_path):
    vectors = np.r_[VECTORS, QUERIES]
    index = built(kind).changed(ROWS + np.arange(ASKED), vectors)
    version.write(tmp_path / "first", index.state())
    version.write(tmp_path / "second", Index.from_state(version.read(tmp_path / "first")).state())
    opened = Index.from_state(version.read(tmp_path / "second"))

    assert opened.kind == kind
    assert same(*(each.search(QUERIES, vectors, K, ANYTHING) for each in (opened, index)))
    vectors[:3000] *= -1
    assert same(
        *(each.changed(np.arange(3000), vectors).search(QUERIES, vectors, K, ANYTHING) for each in (opened, index))
    )


def test_auto_is_approximate_only_for_a_large_catalogue_that_has_clusters(monkeypatch):
    assert Index.build(VECTORS, "auto").kind == "exact"
    monkeypatch.setattr(indexes, "LARGE", ROWS)
    assert Index.build(VECTORS, "auto").kind == "approximate"
    noise = unit(np.random.default_rng(0).standard_normal((ROWS, 64), np.float32))
    assert Index.build(noise, "auto").kind == "exact"


def test_what_does_not_fit_is_refused():
    with pytest.raises(HopsageError, match="no index 'hnsw'"):
        Index.build(VECTORS, "hnsw")
    for queries, vectors in (QUERIES, VECTORS[:-1]), (QUERIES[:, :5], VECTORS):
        with pytest.raises(ValueError, match="not those of the index"):
            built("exact").search(queries, vectors, K, ANYTHING)
    with pytest.raises(ValueError, match="no vector"):
        built("exact").changed(np.array([ROWS]), VECTORS)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_faiss_is_imported_only_when_used_and_works_after_a_fork():
    script = """
import os, sys, signal, numpy as np
from hopsage.search.index import Allowed, Index
vectors = np.random.default_rng(0).standard_normal((9000, 8), np.float32)
def answer(kind):
    return Index.build(vectors, kind).search(vectors[:40], vectors, 5, Allowed.anything(40)).places.tolist()
answer("exact")
assert "faiss" not in sys.modules
expected = answer("approximate")
assert "torch" not in sys.modules
if not os.fork():
    signal.alarm(60)
    os._exit(answer("approximate") != expected)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
