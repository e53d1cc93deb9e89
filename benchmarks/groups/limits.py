"""The least time that the machine needs for each headline's arithmetic and memory traffic.

The two can overlap, so the limit is the longer. Only matrix products count as arithmetic. `rows` are the distinct nodes
in a step: those of the batch, and then those within one hop, two hops and so on.
"""

from functools import cache

from groups.bench import line

HIDDEN, BYTES = 256, {"fp32": 4, "bf16": 2}
RATES = {
    "fp32": "matrix products in fp32, GFLOP/s",
    "bf16": "matrix products in bf16, GFLOP/s",
    "stream": "memory read in order, GB/s",
    "rows": "memory read as random rows of 512 bytes, GB/s",
    "lines": "memory read as random rows of 64 bytes, GB/s",
}


@cache
def _rates(bench):
    return bench.side("hopsage", "machine.rates")


def machine(bench):
    for name, rate in _rates(bench).items():
        line(RATES[name], "", "", "", rate / 1e9, "this machine", "")


def share(bench, work, size, seconds, precision, *, flops=0, **traffic):
    """`traffic` is in bytes, by how they are read."""
    rates = _rates(bench)
    arithmetic, memory = flops / rates[precision], sum(amount / rates[how] for how, amount in traffic.items())
    least, parts = max(arithmetic, memory), f"{precision} arithmetic {1e3 * arithmetic:.4g}, memory {1e3 * memory:.4g}"
    line(f"limit of {work}, ms", "Python", size, 1e3 * seconds, 1e3 * least, parts, f"{least / seconds:.0%}")


def walks(count, moves):
    """Of one item. Every edge but a walk's first is one read from memory, if the lists' offsets stay in cache."""
    return {"lines": count * (2 * moves - 1) * 64}


def sage_step(shape, rows, precision):
    """A product is done again for its weights' gradient, and but for the first layer's, again for its input's."""
    upper = sum(rows[:-2]) * 2 * HIDDEN * HIDDEN + rows[0] * HIDDEN * shape["classes"]
    flops = 2 * (2 * rows[-2] * 2 * shape["features"] * HIDDEN + 3 * upper)
    return {"flops": flops} | _step_traffic(shape, rows, precision)


def pinsage_step(shape, rows, precision):
    """Each of two layers projects its sources first. Walks are left out, since they can be cached."""
    batch, near, far = rows
    first = (far + near) * shape["features"] * HIDDEN
    upper = (2 * near + 4 * batch) * HIDDEN * HIDDEN + 512 * 500 * HIDDEN
    return {"flops": 2 * (2 * first + 3 * upper)} | _step_traffic(shape, rows, precision)


def _step_traffic(shape, rows, precision):
    """Features are read once. A layer's outputs are written, and read in each pass."""
    size = BYTES[precision]
    return {"rows": rows[-1] * shape["features"] * size, "stream": 3 * sum(rows[:-1]) * HIDDEN * size}


def inference(shape, precision):
    """Each end of an edge reads a row in each layer, before or after the product, whichever is narrower."""
    widths = [shape["features"], *[HIDDEN] * (len(shape["fanouts"]) - 1)]
    return {
        "flops": 2 * shape["nodes"] * HIDDEN * (2 * sum(widths) + shape["classes"]),
        "rows": 2 * shape["edges"] * sum(min(width, HIDDEN) for width in widths) * BYTES[precision],
        "stream": shape["nodes"] * sum(width + HIDDEN for width in widths) * BYTES[precision],
    }
