"""Numba kernels: arrays in, arrays out.

Kernels are serial and release the GIL. Those that start with `lo, hi` handle that range of rows, and
`threads.spread` runs them side by side. None checks bounds: callers pass only arrays that were validated on entry.
"""
