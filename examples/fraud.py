"""Find fraud in payments, from three tables as a bank keeps them. The data is generated.

A payment's own columns say nothing. Fraud is a large payment from a device that many accounts have logged in from,
and neither a large payment nor such a device is suspect alone.
"""

import numpy as np
import pandas as pd

import hopsage


def generate(count=40_000, seed=0):
    random, start, year = np.random.default_rng(seed), pd.Timestamp("2025-01-01"), 365 * 24 * 3600
    people, shared = count // 10, count // 1000

    def times(size, until=year):
        return start + pd.to_timedelta(random.integers(until, size=size), "s")

    accounts = pd.DataFrame({"account_id": range(people), "age": random.integers(18, 80, people)})
    visitors = random.integers(people, size=(shared, 12))  # account 17 and device 17 have nothing to do with each other
    logins = pd.DataFrame(
        {
            "account_id": np.r_[np.arange(people), visitors.ravel()],
            "device_id": np.r_[np.arange(people), people + np.arange(shared).repeat(12)],
        }
    ).assign(time=lambda table: times(len(table), year // 50))

    login = random.integers(len(logins), size=count)
    amount = random.lognormal(3.5, 1, count).round(2)
    suspect = (login >= people) & (amount > np.quantile(amount, 0.96))
    payments = pd.DataFrame(
        {
            "payment_id": range(count),
            "account_id": logins["account_id"].to_numpy()[login],
            "device_id": logins["device_id"].to_numpy()[login],
            "channel": random.choice(["app", "web", "phone"], count),
            "time": times(count),
            "is_fraud": (suspect & (random.random(count) < 0.7)).astype(int),
        }
    )
    charges = payments[["payment_id", "account_id", "time"]].assign(amount=amount)
    return accounts, logins, payments.drop(columns="account_id"), charges


def graph_of(accounts, logins, payments, charges):
    return hopsage.Graph.from_tables(
        edges={
            ("account", "logs in from", "device"): logins,
            ("payment", "is made on", "device"): payments,  # one table may hold both nodes and their edges
            ("payment", "is charged to", "account"): charges,  # the amount is a feature of the edge
        },
        nodes={"account": accounts, "payment": payments},
    )


if __name__ == "__main__":
    accounts, logins, payments, charges = generate()

    # Each payment is judged from the graph as it stood at its own time, and the test is the latest period.
    evaluation = hopsage.evaluate_classifier(graph_of(accounts, logins, payments, charges), "is_fraud", epochs=45)
    print(evaluation)

    # Score large payments as they arrive, without storing them: 40 from accounts' own devices, and 40 from shared ones.
    arrivals = pd.concat([logins[:40], logins[len(accounts) :: 12]], ignore_index=True)
    arrivals["payment_id"] = [f"p{number}" for number in arrivals.index]
    arrivals = arrivals.assign(channel="web", amount=400.0, time=pd.Timestamp("2026-01-02"))
    verdicts = evaluation.model.predict(
        arrivals["payment_id"],
        nodes={"payment": arrivals[["payment_id", "channel", "time"]]},
        edges={"is made on": arrivals, "is charged to": arrivals},
        threshold=0.1,
    )
    flagged = verdicts["label"].groupby(np.repeat(["own device", "shared device"], 40)).mean()
    print(flagged.to_string())
