"""Typed graphs, many graphs, events and changes, from the command line."""

import shutil

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import hopsage

SMALL = ["--hidden", 8, "--max-steps", 2, "--quiet"]
CONFIG = """
label = "fraud"
hidden = 8
max_steps = 2

[nodes]
payment = "payments.csv"

[edges]
payment.uses.device = "payments.csv"
payment."is charged to".account = { table = "charges.csv", target_col = "payer" }
"""


@pytest.fixture
def bank(tmp_path):
    ids = np.arange(200)
    payments = pd.DataFrame({"payment_id": ids, "device_id": ids % 9, "time": 10**9 + ids, "fraud": ids % 4 == 0})
    payments.assign(fee=ids % 5).to_csv(tmp_path / "payments.csv", index=False)
    pd.DataFrame({"payment_id": ids, "payer": ids % 20, "amount": ids}).to_csv(tmp_path / "charges.csv", index=False)
    (tmp_path / "bank.toml").write_text(CONFIG)
    return tmp_path


def test_a_config_file_describes_a_typed_graph_for_every_command(run, bank):
    model = bank / "model"
    assert (
        "is charged to features: amount" in run("train", "classifier", "--config", bank / "bank.toml", "-o", model).err
    )
    assert run("predict", model, "--threshold", 0).table["label"].all()

    (bank / "new.csv").write_text("payment_id,device_id,time,fee\n900,3,1000009000,1\n")
    (bank / "new.toml").write_text('nodes.payment = "new.csv"\nedges.payment.uses.device = "new.csv"')
    overlaid = run("predict", model, "--add", "--config", bank / "new.toml", "--node", 900)
    run("predict", model, "--node", 900).assert_refused("Unknown payment")
    assert run("update", model, "--config", bank / "new.toml").status == 0
    assert run("predict", model, "--node", 900).table.equals(overlaid.table)

    assert run("remove", model, "--node", 3, "--node-type", "device").status == 0
    assert "201 payments, 8 devices" in run("info", model).out
    assert (
        run("train", "classifier", "--config", bank / "new.toml", "--label", "x", "--from", model, "-o", model).status
        == 2
    )


@pytest.mark.parametrize(("kind", "baseline"), [("classifier", "features alone"), ("link-predictor", "Adamic-Adar")])
def test_a_graph_model_is_evaluated_beside_its_baselines(run, bank, kind, baseline):
    (bank / "bank.toml").write_text(CONFIG if kind == "classifier" else CONFIG.replace('label = "fraud"', ""))
    result = run("evaluate", kind, "--config", bank / "bank.toml", "-o", bank / "report.html")
    for text in result.out, (bank / "report.html").read_text():
        assert baseline in text and "average precision" in text


def test_a_config_file_that_names_tables_wrongly_shows_the_form(run, bank):
    (bank / "bank.toml").write_text('[edges]\nuses = "payments.csv"')
    run("train", "embedder", "--config", bank / "bank.toml", "-o", bank / "m").assert_refused("account.uses.device")


def test_many_graphs_and_a_pattern_of_labels(run, tmp_path):
    ids, cells = np.arange(60) % 10, np.arange(60) // 10
    pd.DataFrame({"cell": cells, "source": ids, "target": (ids + 1) % 10}).to_csv(tmp_path / "e.csv", index=False)
    pd.DataFrame({"cell": cells, "id": ids, "go_1": ids % 2, "go_2": ids // 5}).to_csv(tmp_path / "n.csv", index=False)
    tables, model = [tmp_path / "e.csv", "--nodes", tmp_path / "n.csv", "--graph-col", "cell"], tmp_path / "model"
    assert run("train", "classifier", *tables, "--label", "go_*", *SMALL, "-o", model).status == 0
    found = run("predict", model, "--graph", 4, "--node", 7, "--probabilities").table
    assert list(found.columns) == ["cell", "node_id", "go_1", "go_2"] and found.iloc[0, :2].tolist() == [4, 7]


def test_events_users_and_limits(run, shop, tmp_path):
    sales = pd.read_csv(shop / "sales.csv", dtype=str)
    sales.assign(what=np.resize(["view", "view", "buy"], len(sales))).to_csv(tmp_path / "events.csv", index=False)
    pd.DataFrame({"user": [f"u{n}" for n in range(201)], "club": np.resize([*"abc"], 201)}).to_csv(tmp_path / "u.csv")
    tables = [tmp_path / "events.csv", "--items", shop / "items.csv", "--users", tmp_path / "u.csv"]
    events = ["--event-col", "what", "--event-weights", "view=1,buy=5", "--repeats"]
    assert run("train", "recommender", *tables, *events, *SMALL, "--max-steps", 40, "-o", tmp_path / "m").status == 0
    found = run("recommend", tmp_path / "m", "--user", "u200", "--max-per", "colour=2").table
    assert found["source"].tolist() == ["profile"] * 6 and int(found["item_id"][0]) % 3 == 2


def test_a_vector_database_can_follow_updates_removals_and_more_training(run, saved, shop, tmp_path):
    model = shutil.copytree(saved, tmp_path / "model")
    (tmp_path / "today.csv").write_text("user_id,item_id\nu1,004\nann,new\n")
    assert "version 2" in run("update", model, "--interactions", tmp_path / "today.csv").err
    assert run("remove", model, "--item", "007", "--user", "ann").status == 0
    changes = run("embed", model, "--since", 1).table
    assert changes.set_index("item_id")["deleted"].to_dict() == {"004": False, "007": True, "new": False}

    assert run("train", "recommender", shop / "sales.csv", "--from", model, "--max-steps", 2, "-o", model).status == 0
    assert run("embed", model, "--since", 3, "-o", tmp_path / "all.parquet").status == 0
    exported = pq.read_table(tmp_path / "all.parquet")
    assert len(exported) > 50 and exported.schema.metadata[b"space"].decode() == changes["space"][0]

    hopsage.Recommender(verbose=False).fit(items=shop / "items.csv").save(model)
    run("embed", model, "--since", 4).assert_refused("trained again")


def test_a_terminal_is_shown_more_than_the_first_type_of_node(run, bank, monkeypatch):
    (bank / "bank.toml").write_text('edges.device.serves.payment = "payments.csv"')
    assert run("train", "embedder", "--config", bank / "bank.toml", "-o", bank / "model", *SMALL).status == 0
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    result = run("embed", bank / "model")
    assert (result.out.count("device"), result.out.count("payment")) == (9, 191)
    assert "first 200 rows" in result.err


def test_further_training_refuses_another_task(run, bank):
    config, model = ("--config", bank / "bank.toml"), bank / "model"
    assert run("train", "classifier", *config, "-o", model).status == 0
    further = "--from", model, "-o", model
    run("train", "classifier", *config, "--node-type", "device", *further).assert_refused("labels the type 'payment'")

    (bank / "bank.toml").write_text(CONFIG.replace('label = "fraud"', ""))
    assert run("train", "link-predictor", *config, "--relation", "uses", "-o", model).status == 0
    run("train", "link-predictor", *config, "--relation", "is charged to", *further).assert_refused("--relation")
    assert run("train", "link-predictor", *config, "--relation", "uses", *further).status == 0
