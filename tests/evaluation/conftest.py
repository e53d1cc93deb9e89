import numpy as np
import pandas as pd
import pytest
from PIL import Image

import hopsage

COLOURS = ["red", "green", "blue", "yellow"]


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A folder of tables and photos. A user keeps to one colour, and items from 180 up arrive late."""
    folder, random = tmp_path_factory.mktemp("evaluated"), np.random.default_rng(0)
    rows = [(user, 4 * place + user % 4) for user in range(300) for place in random.choice(50, 12, replace=False)]
    sales = pd.DataFrame(rows, columns=["user_id", "item_id"])
    sales["time"] = 1_600_000_000 + random.integers(np.where(sales["item_id"] < 180, 0, 950), 1000)
    sales.to_csv(folder / "sales.csv", index=False)
    for colour in COLOURS:
        Image.new("RGB", (40, 30), colour).save(folder / f"{colour}.png")
    items = pd.DataFrame({"item_id": range(200), "photo": [f"{colour}.png" for colour in COLOURS] * 50})
    items["title"] = [
        f"</script><img src=x onerror='document.title=1'> {COLOURS[n % 4]} \"no {n}\"" for n in range(200)
    ]
    items.to_csv(folder / "items.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def evaluation(shop):
    return hopsage.evaluate(shop / "sales.csv", shop / "items.csv", k=10, hidden=16, max_steps=60, verbose=False)
