import runpy
from pathlib import Path

import numpy as np
import pytest

import hopsage
from hopsage.storage.version import FORMAT_VERSION

HERE = Path(__file__).parent
answers = runpy.run_path(str(HERE / "make.py"))["answers"]


SAVED = sorted(path.relative_to(HERE).with_suffix("").as_posix() for path in HERE.glob("format-*/*.npy"))


def test_every_format_has_a_model_of_each_kind():
    kinds = ["recommender", "classifier", "embedder", "link-predictor"]
    assert {f"format-{version}/{kind}" for version in range(1, FORMAT_VERSION + 1) for kind in kinds} <= set(SAVED)


@pytest.mark.parametrize("name", SAVED)
def test_a_model_saved_in_any_format_gives_the_answers_that_it_gave_then_and_after_saving_it_again(name, tmp_path):
    hopsage.load(HERE / name).save(tmp_path)
    for path in HERE / name, tmp_path:
        np.testing.assert_allclose(answers(hopsage.load(path)), np.load(HERE / f"{name}.npy"), atol=1e-4)
