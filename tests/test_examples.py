import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_custom_loop_learns_the_communities():
    assert runpy.run_path(str(EXAMPLES / "custom_loop.py"))["accuracy"] > 0.9
