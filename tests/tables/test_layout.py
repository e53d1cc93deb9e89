import subprocess
import sys

import pytest

from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout


def test_options_are_taken_as_typed_on_a_command_line():
    assert Layout.of(sep=r"\t", columns="a, b", decimal=None) == Layout(sep="\t", columns=("a", "b"))


@pytest.mark.parametrize(
    "options",
    [{"usr_col": "a"}, {"user_col": 3}, {"decimal": ";"}, {"date_order": "x"}, {"encoding": "x"}, {"columns": "a,a"}],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(HopsageError, match=next(iter(options))):
        Layout.of(**options)


def test_the_layout_imports_nothing_heavy():
    code = "import sys, hopsage.tables.layout; assert not {'numpy', 'pyarrow', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
