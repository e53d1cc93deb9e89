import gc
import weakref

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import hopsage
from hopsage.ranking import content as module
from hopsage.ranking.content import Content
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed, Eligible


def content_and_matrix(seed, items, width, vocabulary):
    random = np.random.default_rng(seed)
    dense = random.standard_normal((items, width), np.float32)
    sparse = random.random((items, vocabulary), np.float32) * (random.random((items, vocabulary)) < 0.3)
    matrix = np.hstack([dense, sparse])
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
    rows, tokens = np.nonzero(sparse)
    return Content.scaled(
        dense, Bags.sized(np.count_nonzero(sparse, 1), tokens.copy(), sparse[rows, tokens]), vocabulary
    ), matrix


shapes = st.sampled_from([(3, 0), (0, 12), (3, 12)])


@given(st.integers(0, 99), st.sampled_from([5, 1500]), shapes, st.sampled_from([1, 300]))
def test_the_nearest_are_those_of_a_plain_matrix_product(seed, items, shape, queries):
    (content, matrix), random = content_and_matrix(seed, items, *shape), np.random.default_rng(seed)
    picks, eligible = random.integers(items, size=(queries, 2)), np.arange(items) % 3 > 0
    histories = Bags.sized(np.full(queries, 2), picks.ravel(), np.tile(np.float32([0.25, 0.75]), queries))
    found = content.nearest(
        histories, 3, Allowed(Bags.nothing(queries), None if eligible is None else Eligible(eligible))
    )
    expected = np.where(eligible, (0.25 * matrix[picks[:, 0]] + 0.75 * matrix[picks[:, 1]]) @ matrix.T, -9)
    np.testing.assert_allclose(found.weights, -np.sort(-expected)[:, :3].ravel(), atol=1e-5)
    np.testing.assert_allclose(found.weights, expected[found.owners, found.places], atol=1e-5)


@given(st.integers(0, 99), shapes)
def test_cosines_are_exact_and_a_sketch_keeps_them_roughly(seed, shape):
    content, matrix = content_and_matrix(seed, 30, *shape)
    first, second = np.random.default_rng(seed).choice(np.flatnonzero(matrix.any(1)), (2, 50))
    expected, sketch = np.vecdot(matrix[first], matrix[second]), content.sketch(512)
    np.testing.assert_allclose(content.cosines(first, second), expected, atol=1e-5)
    np.testing.assert_allclose(np.vecdot(sketch[first], sketch[second]), expected, atol=0.2)


def test_a_model_draws_its_projection_once_and_takes_it_along_when_it_goes(monkeypatch):
    drawn, draw = [], module._projection

    def watched(*shape):
        drawn.append(weakref.ref((projection := draw(*shape))[1]))
        return projection

    monkeypatch.setattr(module, "_projection", watched)
    model = hopsage.Recommender(verbose=False).fit(items=pd.DataFrame({"item_id": range(6), "colour": [*"abc"] * 2}))
    for item in 6, 7:
        model.update(items=[{"item_id": item, "colour": "a"}]).refresh()
    assert len(drawn) == 1 and drawn[0]() is not None
    del model
    gc.collect()
    assert drawn[0]() is None
