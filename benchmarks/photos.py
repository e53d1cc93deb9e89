"""The share of each photo's five nearest that are of its kind: photos.py TASK_DIR [IMAGE_MODEL]"""

import sys
from pathlib import Path

import pandas as pd

import hopsage


def main(folder, image_model="facebook/dinov2-small"):
    model = hopsage.Recommender(image_model=image_model).fit(items=Path(folder) / "items.csv")
    lists, kinds = (
        model.similar_items(k=5, method="content"),
        pd.read_csv(Path(folder) / "answers.csv", index_col=0)["kind"],
    )
    print(f"{(lists['query_item_id'].map(kinds) == lists['item_id'].map(kinds)).mean():.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
