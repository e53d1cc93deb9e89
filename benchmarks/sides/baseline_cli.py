"""A script that loads a baseline and answers. It takes the arguments of `hopsage` that the benchmark uses."""

import argparse
import csv
import sys
from pathlib import Path

from sides.baselines import load

METHODS = {"similar": "similar_items", "embed": "embeddings"}


def read(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def write(columns, path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    if (vectors := columns.get("vector")) is not None:
        columns["vector"] = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    pq.write_table(pa.table(columns), path, use_dictionary=vectors is None)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("command")
parser.add_argument("model")
parser.add_argument("--item", "--user", "--node", dest="asked", action="append")
parser.add_argument("--interactions", "--edges", "--pairs", dest="asked", type=read)
parser.add_argument("--method")
parser.add_argument("-o")
options = parser.parse_args()
model = load(options.model)
answer = getattr(model, METHODS.get(options.command, options.command))(options.asked)
if options.command == "update":
    model.save(options.model)
elif options.o:
    write(answer, options.o)
else:
    csv.writer(sys.stdout).writerows([answer, *zip(*answer.values(), strict=True)])
