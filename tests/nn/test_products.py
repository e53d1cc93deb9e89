import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hopsage.kernels.jit import compiled_for
from hopsage.nn import products
from hopsage.nn.runtime import as_array

sides = st.sampled_from([0, 1, 2, 5, 6, 7, 32, 33, 64, 97, 265])
layouts = st.sampled_from(["by row", "by column", "part of wider rows", "part of longer columns"])
HAS_BF16 = pytest.mark.skipif(not compiled_for("avx512bf16"), reason="This processor has no AVX-512 BF16.")


def whole_numbers(rows, columns, layout, dtype):
    """Products of these are exact. Whatever lies beside them in memory would spoil one."""
    if "column" in layout:
        return whole_numbers(columns, rows, layout.replace("longer", "wider").replace("column", "row"), dtype).T
    spare = 3 * ("part" in layout)
    matrix = torch.full((rows + 2, columns + spare), torch.nan, dtype=dtype)[1:-1, :columns]
    return matrix.copy_(torch.randint(-1, 2, (rows, columns)))


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [
        (False, torch.float32),
        (False, torch.bfloat16),
        (True, torch.float32),
        pytest.param(True, torch.bfloat16, marks=HAS_BF16),
    ],
)
@given(rows=sides, depth=sides, columns=sides, first=layouts, second=layouts)
def test_a_product_is_exact_in_any_shape_and_layout(kernel, dtype, rows, depth, columns, first, second):
    torch.manual_seed(rows + depth + columns)
    left, right = whole_numbers(rows, depth, first, dtype), whole_numbers(depth, columns, second, dtype)
    out = torch.full((rows + 1, columns), 7, dtype=dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(products, "kernel_wins", lambda: kernel)
        products.times(as_array(right))(as_array(left), as_array(out[:-1]))
    assert torch.equal(out[:-1].double(), left.double() @ right.double())
    assert (out[-1] == 7).all()
