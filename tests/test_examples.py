import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def test_the_custom_loop_learns_the_communities():
    assert run("custom_loop")["accuracy"] > 0.9


def test_fraud_is_found_through_the_graph_and_its_probabilities_hold():
    example = run("fraud")
    evaluation = example["evaluation"]
    figures = evaluation.table.query("measure == 'average precision'").set_index("method")["value"]
    assert figures["hopsage"] > max(3 * figures["features alone"], 0.4)
    assert evaluation.model.trained.training["measure"] == "average precision"
    assert 0.6 < evaluation.model.predict_proba()[1].mean() / example["payments"]["is_fraud"].mean() < 1.6
    assert example["flagged"]["own device"] <= 0.2 and example["flagged"]["shared device"] >= 0.5


def test_the_food_service_keeps_to_its_limits_and_serves_a_newcomer():
    lists = run("food_delivery")["lists"]
    assert lists.groupby("user_id").size().tolist() == [6, 6]
    assert lists.groupby(["user_id", "restaurant"]).size().max() == 2
    assert lists["price"].max() < 20
    assert set(lists.query("user_id == 'newcomer'")["item_id"] % 12) == {3}


def test_functions_are_predicted_in_unseen_tissues():
    assert run("proteins")["micro_f1"] > 0.7
