import json
import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage.features import tokens, vocabulary
from hopsage.features.schema import FeatureSchema


def words(text):
    return tokens.text(pa.array([text])).hashes.tolist()


def tags(cell):
    return tokens.tags(pa.array([cell]), "|").hashes.tolist()


def weights(fitted, later):
    features = FeatureSchema.fit(pa.table({"x": fitted})).transform(pa.table({"x": later}))
    return [sorted(row) for row in np.split(features.weights, features.offsets[1:-1])]


def test_hashes_are_those_that_saved_models_hold():
    assert words("red mug") == [6693705010251630701, 15590317556865748958, 13485303739957726415]


@pytest.mark.parametrize(
    ("one", "other"),
    [("STRASSE, Café!", "straße cafe"), ("ΟΔΟΣ", "οδος"), ("\uff34\uff36\u00a0set", "tv\nset"), ("红茶杯", "红 茶 杯")],
)
def test_case_accents_width_and_punctuation_do_not_matter(one, other):
    assert words(one) == words(other)


def test_vowel_signs_do_not_split_a_word():
    assert len(words("किताब")) == 1


def test_text_past_the_cap_is_not_read():
    assert words("mug".ljust(tokens.MAX_TEXT) + "plate") == words("mug")


def test_text_weights_are_sublinear_tf_idf_of_words_and_pairs(monkeypatch):
    monkeypatch.setattr(vocabulary, "BATCH_ROWS", 7)
    random = np.random.default_rng(0)
    texts = [list(random.choice(list("abcdefgh"), random.integers(2, 9))) for _ in range(30)]
    counts = [Counter([*text, *pairwise(text)]) for text in texts]
    rows = Counter(token for count in counts for token in count)
    column = [" ".join(text) for text in texts]
    for count, found in zip(counts, weights(column, column), strict=True):
        plain = [(1 + math.log(n)) * (1 + math.log(30 / rows[token])) for token, n in count.items() if rows[token] > 1]
        np.testing.assert_allclose(found, np.sort(plain) / np.linalg.norm(plain), rtol=1e-6)


def test_unseen_and_once_seen_categories_are_dropped():
    assert weights(["a", "a", "b", "b", "c"], ["new", " A ", "c", None]) == [[], [1], [], []]


def test_the_vocabulary_keeps_the_most_frequent_tokens(monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_TOKENS", 2)
    assert weights(list("aabbbcccc"), list("abc")) == [[], [1], [1]]


@given(st.lists(st.text("ab ,|'\"[]é猫😀"), max_size=4), st.sampled_from([repr, json.dumps]))
def test_a_list_written_as_text_gives_the_same_tags(cell, write):
    assert tags(write(cell)) == tokens.tags(pa.array([cell], pa.list_(pa.string())), "|").hashes.tolist()


@pytest.mark.parametrize("cell", ["1|20", "[1, 20]", "[ 1 20]", "['1'\n '20']", [1.0, 20.0], ["1", None, "20"]])
def test_tags_agree_across_spellings(cell):
    assert tags(cell) == tags([1, 20])


@pytest.mark.parametrize("other", ["Cafe\u0301 noir", "caf\u00e9\u00a0noir", "\uff23af\u00e9 noir"])
@pytest.mark.parametrize("cell", [lambda label: label, lambda label: [label]], ids=["category", "tags"])
def test_labels_agree_across_unicode_forms(other, cell):
    fitted = list(map(cell, ["caf\u00e9 noir", other, *["tea", "milk"] * 4]))
    assert weights(fitted, fitted) == [[1]] * 10


def test_a_model_that_holds_a_label_as_it_was_written_still_finds_it():
    saved = vocabulary.Vocabulary(
        pd.util.hash_array(np.array(["cafe\u0301", "caf\u00e9", "m\u00b2"], object)), np.ones(3)
    )
    (bag,) = saved.bags(
        vocabulary.TokenColumn(pa.chunked_array([["m\u00b2", "Cafe\u0301", "caf\u00e9"]]), tokens.category)
    )
    assert bag.tokens.tolist() == [2, 0, 1]
