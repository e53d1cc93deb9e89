import runpy
from pathlib import Path

import numpy as np
import pytest

import hopsage
from hopsage.storage.version import FORMAT_VERSION

HERE = Path(__file__).parent
answers = runpy.run_path(str(HERE / "make.py"))["answers"]


@pytest.mark.parametrize("kind", ["recommender", "classifier", "embedder", "link-predictor"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_saved_in_any_format_gives_the_answers_that_it_gave_then(version, kind):
    folder = HERE / f"format-{version}"
    np.testing.assert_allclose(answers(hopsage.load(folder / kind)), np.load(folder / f"{kind}.npy"), atol=1e-4)
