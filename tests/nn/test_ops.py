import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hopsage.kernels.bags import sum_bags
from hopsage.kernels.losses import exponentiate
from hopsage.nn import ops, products
from hopsage.nn.gather import Activation, Gather
from hopsage.nn.rivals import Rivals, Shared
from hopsage.nn.runtime import room, tuned
from hopsage.nn.tiled import sum_over_tiles
from hopsage.sampling.block import Bags

sizes = st.sampled_from([1, 3, 129, 700])


@pytest.fixture(scope="module", autouse=True, params=["usual products", "the library's"])
def multiplier(request):
    """Each processor uses one of two ways to multiply. The library's can be tested on any."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "the library's":
            patch.setattr(products, "kernel_wins", lambda: False)
        yield


def random_bags(random, count, rows):
    lengths = random.integers(7, size=count)
    return Bags.sized(lengths, random.integers(rows, size=lengths.sum()), random.random(lengths.sum(), np.float32))


def assert_same_values_and_gradients(fused, plain, leaves, tolerance=1e-4):
    direction = torch.randn(plain.shape)
    ours, theirs = ([out, *torch.autograd.grad((out * direction).sum(), leaves)] for out in (fused, plain))
    for one, other in zip(ours, theirs, strict=True):
        assert (one.to_dense().float() - other.to_dense()).norm() <= tolerance * (1 + other.to_dense().norm())


@given(sizes, st.integers(1, 140), st.booleans(), st.booleans(), st.integers(0, 99))
def test_fused_dense_is_plain_dense(count, width, relu, normalize, seed):
    random, _ = np.random.default_rng(seed), torch.manual_seed(seed)
    shared, direct = torch.randn(40, width, requires_grad=True), torch.randn(count, 5, requires_grad=True)
    gathers = [
        Gather(shared, random_bags(random, count, 40)),
        Gather(direct),
        Gather(shared, random_bags(random, count, 40)),
    ]
    linear = torch.nn.Linear(2 * width + 5, 19)
    with tuned():
        fused = ops.dense(gathers, linear, torch.float32, Activation(relu, length=3 * normalize))
        plain = ops.plain_dense(gathers, linear, torch.float32, Activation(relu, length=3 * normalize))
        assert_same_values_and_gradients(fused, plain, [shared, direct, *linear.parameters()])


@given(sizes, st.integers(1, 140), st.integers(0, 99))
def test_fused_pool_is_plain_pool(count, width, seed):
    random, _ = np.random.default_rng(seed), torch.manual_seed(seed)
    tables = [torch.randn(40, width, requires_grad=True) for _ in range(2)]
    gathers = [
        Gather(table, random_bags(random, count, 40), sparse)
        for table, sparse in zip(tables, (True, False), strict=True)
    ]
    how = Activation(relu=seed % 2 == 0, length=seed % 3 * (width > 3))
    fused, plain = ops.pool(gathers, torch.float32, how), ops.plain_pool(gathers, torch.float32, how)
    assert_same_values_and_gradients(fused, plain, tables)


@given(sizes, st.integers(1, 140), st.integers(0, 99))
def test_fused_maximum_is_plain_maximum(count, width, seed):
    torch.manual_seed(seed)
    table = torch.randn(9, width, requires_grad=True)
    gather = Gather(table, random_bags(np.random.default_rng(seed), count, 9))
    assert_same_values_and_gradients(ops.maximum(gather), ops.plain_maximum(gather), [table])


@pytest.mark.parametrize("pool", [ops.pool, ops.plain_pool])
def test_dropout_zeroes_its_share_independently_and_makes_up_for_it(pool):
    table = torch.ones(3000, 64, requires_grad=True)
    out, other = (pool([Gather(table)], torch.float32, Activation(dropout=0.25, key=key)) for key in (1, 2**40))
    assert out.unique().tolist() == pytest.approx([0, 4 / 3])
    assert np.allclose(out.detach().mean(0), 1, atol=0.05)
    assert abs(np.corrcoef(torch.cat([out, other], 1).detach().T) - np.eye(128)).max() < 0.1
    torch.testing.assert_close(torch.autograd.grad(out.sum(), table)[0], out)


def test_bf16_agrees_with_fp32_within_its_rounding():
    torch.manual_seed(0)
    table, linear = torch.randn(300, 64, requires_grad=True), torch.nn.Linear(64, 32)
    gathers = [Gather(table, random_bags(np.random.default_rng(0), 500, 300))]
    fused = ops.dense(gathers, linear, torch.bfloat16, Activation(length=1))
    plain = ops.plain_dense(gathers, linear, torch.float32, Activation(length=1))
    assert_same_values_and_gradients(fused, plain, [table, *linear.parameters()], tolerance=0.02)


@pytest.mark.parametrize("count", [1, 256, 600])
def test_a_loss_in_tiles_is_the_loss_in_one_piece(count):
    torch.manual_seed(0)
    queries, items = torch.randn(count, 8, requires_grad=True), torch.randn(30, 8, requires_grad=True)

    def loss(lo, hi, queries, items):
        return (queries @ items.T).logsumexp(1).sum()

    tiled = sum_over_tiles(loss, lambda queries, items: ([queries], [items]), 256, queries, items)
    whole = loss(0, count, queries, items)
    torch.testing.assert_close(tiled, whole)
    torch.testing.assert_close(
        *(torch.autograd.grad(value, [queries, items]) for value in (tiled, whole)), atol=1e-4, rtol=1e-4
    )


def test_tuning_leaves_the_programs_thread_count_as_it_was():
    before = torch.get_num_threads()
    with tuned():
        assert torch.get_num_threads() == 1
    assert torch.get_num_threads() == before


@pytest.mark.parametrize("bags", [0, 5, 1500])
def test_gated_sums_and_their_gradients_match_the_plain_form(bags):
    random = np.random.default_rng(0)
    sizes = random.integers(4, size=bags)
    picks = Bags.sized(sizes, random.integers(30, size=sizes.sum()), random.random(sizes.sum(), np.float32))
    table, gates, pull = (
        torch.randn(30, 19, requires_grad=True),
        torch.randn(3, 19, requires_grad=True),
        torch.randn(bags, 19),
    )
    sides = random.integers(3, size=sizes.sum())
    fused, plain = (op(Gather(table, picks), sides, gates) for op in (ops.gated, ops.plain_gated))
    torch.testing.assert_close(fused, plain)
    for ours, theirs in zip(*(torch.autograd.grad(out, [table, gates], pull) for out in (fused, plain)), strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("size", [256, 700])
def test_a_bf16_maximum_passes_its_gradient_to_the_right_pick_of_a_long_bag(size):
    table = torch.zeros(size, size, dtype=torch.bfloat16).fill_diagonal_(1).requires_grad_()
    bag = Bags.sized(np.array([size]), np.random.default_rng(0).permutation(size), np.ones(size, np.float32))
    assert torch.equal(torch.autograd.grad(ops.maximum(Gather(table, bag)).sum(), table)[0], table)


def test_a_strip_past_the_end_of_a_row_neither_reads_nor_writes_its_neighbour():
    table, out = np.full((3, 70), np.nan, np.float32), np.full((2, 70), 7, np.float32)
    table[1] = np.arange(70)
    sum_bags(0, 1, table, np.array([0, 1]), np.array([1]), np.array([2], np.float32), out, 0, True)
    assert np.array_equal(out, [7 + 2 * np.arange(70), np.full(70, 7)])


@given(sizes, st.sampled_from([1, 30, 300]), st.integers(0, 3), st.integers(0, 99))
def test_the_fused_total_of_rivals_is_the_sum_of_their_powers(count, negatives, hard, seed):
    random, _ = np.random.default_rng(seed), torch.manual_seed(seed)
    leaves = [torch.randn(shape, requires_grad=True) for shape in ((count, 4), (negatives, 4), (count, hard))]
    known = random.integers(count, size=50), random.integers(negatives + 5, size=50)
    shared = Shared(leaves[1], random.standard_normal(negatives, np.float32))
    rivals = Rivals(*leaves[:2], shared, leaves[2], known)
    assert_same_values_and_gradients(rivals.exp_totals(), rivals.scores().exp().sum(1), leaves[: 2 + (hard > 0)])


def test_the_kernels_exponential_is_close_over_all_that_float32_holds():
    scores = np.r_[np.linspace(-87, 88, 9997), -89, -np.inf, np.nan].astype(np.float32)[:, None]
    wanted, totals, nowhere = np.exp(scores[:, 0]), np.empty(len(scores), np.float32), np.empty(0, np.int64)
    exponentiate(0, len(scores), scores, np.zeros(1, np.float32), nowhere, nowhere, totals)
    np.testing.assert_allclose(totals, np.r_[wanted[:-3], 0, 0, np.nan], rtol=1e-5)


@given(sizes, st.integers(1, 5), st.integers(1, 140))
def test_fused_dots_are_plain_dots(count, picks, width):
    torch.manual_seed(width)
    leaves = [torch.randn(shape, requires_grad=True) for shape in ((count, width), (count, picks, width))]
    assert_same_values_and_gradients(ops.dots(*leaves), ops.plain_dots(*leaves), leaves)


def test_a_recycled_buffer_is_not_handed_out_while_any_view_of_it_lives():
    with tuned():
        corner = room(300, 64, np.float32)[5:, 3:].T
        address = corner.ctypes.data
        assert not np.shares_memory(corner, other := room(300, 64, np.float32))
        del corner
        assert room(300, 64, np.float32)[5:, 3:].ctypes.data == address != other[5:, 3:].ctypes.data


@given(sizes, st.integers(1, 70), st.sampled_from([1, 30]))
def test_a_fused_lstm_step_is_the_plain_one(count, width, spread):
    torch.manual_seed(count)
    leaves = [(spread * torch.randn(count, columns)).requires_grad_() for columns in (4 * width, width)]
    fused, plain = (torch.cat(step(*leaves), 1) for step in (ops.lstm_step, ops.plain_lstm_step))
    assert_same_values_and_gradients(fused, plain, leaves, tolerance=2e-5)
