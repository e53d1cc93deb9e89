"""Interactions as a SciPy matrix, by way of pandas. To save one: python -m sides.matrix FILE -o FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, save_npz


def read_matrix(path):
    """User ids, item ids, and how often each user met each item."""
    frame = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    (rows, users), (columns, items) = pd.factorize(frame["user_id"]), pd.factorize(frame["item_id"])
    return users, items, csr_matrix((np.ones(len(frame), np.float32), (rows, columns)))


if __name__ == "__main__":
    file, _, folder = map(Path, sys.argv[1:])
    *ids, matrix = read_matrix(file)
    folder.mkdir()
    save_npz(folder / "matrix", matrix, compressed=False)
    for name, values in zip(("users", "items"), ids, strict=True):
        values.to_frame(index=False, name="id").to_parquet(folder / f"{name}.parquet")
