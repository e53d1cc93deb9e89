"""Recommend dishes from views, carts and orders. The data is generated.

People order from their own cuisine, and reorder what they like. Most of what they view is whatever an advert showed.
Their district hints at their cuisine, which is all that is known of a newcomer.
"""

import numpy as np
import pandas as pd

import hopsage

CUISINES, DISHES, ADVERTS = 12, 600, 15


def generate(people=1500, seed=0):
    random, ids = np.random.default_rng(seed), np.arange(DISHES)
    dishes = pd.DataFrame({"item_id": ids, "restaurant": [f"r{n}" for n in ids % (5 * CUISINES)]})
    dishes["price"] = random.integers(5, 30, DISHES) - 0.5
    cuisine, appeal = random.integers(CUISINES, size=people), random.lognormal(0, 0.7, DISHES)
    district = np.where(random.random(people) < 0.8, cuisine, random.integers(CUISINES, size=people))
    users = pd.DataFrame({"user_id": range(people), "district": [f"d{n}" for n in district]})
    adverts, rows = random.integers(DISHES, size=(ADVERTS, 40)), []
    for user in range(people):
        own = ids[ids % CUISINES == cuisine[user]]
        orders = random.choice(own, 8, p=appeal[own] / appeal[own].sum())
        orders[random.random(8) < 0.3] = orders[0]
        seen = random.choice(adverts[random.integers(ADVERTS, size=3)].ravel(), 40)
        events = {"view": seen, "cart": random.choice(own, 2), "order": orders}
        rows += [(user, dish, event) for event, some in events.items() for dish in some]
    table = pd.DataFrame(rows, columns=["user_id", "item_id", "event"])
    table["time"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(10**7, size=len(table)), "s")
    return table, dishes, users


if __name__ == "__main__":
    events, dishes, users = generate()
    newcomer = pd.DataFrame({"user_id": ["newcomer"], "district": ["d3"]})
    model = hopsage.Recommender(
        event_col="event",
        event_weights={"view": 1, "cart": 4, "order": 10},
        target_event="order",
        repeats=True,
        metadata="restaurant",
        hidden=32,
        epochs=4,
    ).fit(events, dishes, pd.concat([users, newcomer]))

    lists = model.recommend([0, "newcomer"], k=6, max_per=("restaurant", 2), where={"price": {"<": 20}})
    print(lists := lists.merge(dishes))
