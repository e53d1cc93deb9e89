from concurrent.futures import ThreadPoolExecutor

import pytest

import hopsage

A, B, C = (2**62 + n for n in range(3))


def records(frame):
    return frame.to_dict("records")


def test_a_classifier_labels_stored_nodes_and_passing_ones(serve, copy, rows_of):
    client = serve(folder := copy("classifier"))
    model, more = hopsage.load(folder), {"edges": [{"source": 7, "target": A}], "nodes": [{"node_id": 7, "size": 1}]}
    assert rows_of(client.get("/predict", params={"node_id": [A, B]})) == records(model.predict([A, B]))
    passing = rows_of(client.post("/predict", json={"ids": [7]} | more))
    assert passing == records(model.predict([7], **more))
    assert client.get("/predict?node_id=7").status_code == 404
    for name in "nodes", "edges":
        assert client.post(f"/{name}", json=more[name]).status_code == 200
    assert rows_of(client.get("/predict?node_id=7")) == records(hopsage.load(folder).predict([7]))


def test_an_embedder_embeds_until_a_node_is_removed(serve, copy, rows_of):
    client = serve(folder := copy("embedder"))
    (row,) = rows_of(client.get(f"/embed?node_id={B}"))
    assert row == {"node_id": B, "vector": hopsage.load(folder).embeddings([B])["vector"][0].tolist()}
    assert client.delete(f"/nodes/{B}").status_code == 200
    assert client.get(f"/embed?node_id={B}").status_code == 404
    assert B not in set(hopsage.load(folder).embeddings()["node_id"])


def test_a_link_predictor_scores_and_proposes(serve, copy, rows_of):
    client = serve(folder := copy("link-predictor"))
    model, pairs = hopsage.load(folder), [{"source": A, "target": B}, {"source": A, "target": C}]
    assert rows_of(client.post("/predict", json={"pairs": pairs})) == records(model.predict(pairs))
    assert rows_of(client.get("/predict", params=pairs[0])) == records(model.predict(pairs[:1]))
    assert rows_of(client.get(f"/propose?node_id={A}&k=3")) == records(model.propose([A], 3))


def test_types_relations_and_graphs_are_named_by_parameters(serve, tmp_path, rows_of):
    rows = [
        {"town": town, "person_id": n, "film_id": n * step % 5} for town in "ab" for n in range(12) for step in (1, 2)
    ]
    edges = {("person", "likes", "film"): rows[::2], ("person", "hates", "film"): rows[1::2]}
    model = hopsage.LinkPredictor(hidden=8, fanouts=(2,), max_steps=1, verbose=False)
    model.fit(hopsage.Graph.from_tables(edges, graph_col="town")).save(tmp_path)
    client = serve(tmp_path)
    assert "Say which relation" in client.post("/edges", json=rows[:1]).text
    for route, row in ("edges?relation=hates", {"film_id": 1}), ("nodes?node_type=person", {}):
        client.post(f"/{route}", json=[{"town": "b", "person_id": 99} | row]).raise_for_status()
    client.delete("/nodes/3?node_type=film&graph=b").raise_for_status()

    model = hopsage.load(tmp_path)
    proposed = rows_of(client.get("/propose?node_id=99&graph=b&relation=likes"))
    assert proposed == records(model.propose([("b", 99)], relation="likes")) and 3 not in [
        r["target"] for r in proposed
    ]
    assert rows_of(client.get("/predict?source=99&target=0&graph=b&relation=likes"))[0]["town"] == "b"
    assert rows_of(client.get("/embed?node_id=3&node_type=film&graph=a"))[0]["node_id"] == 3
    (card,) = client.get("/explorer/search?words=99").json()[0]["cards"]
    view = client.get("/explorer/view", params={"type": "person", "id": card["id"]}).json()
    assert [column["relation"] for column in view["lists"][:2]] == ["likes", "hates"]
    assert view["neighbors"][0]["type"] == "film"


@pytest.mark.parametrize("kind", ["classifier", "embedder", "link-predictor"])
def test_requests_that_come_together_get_what_each_gets_alone(serve, copy, kind):
    client, route = serve(copy(kind)), "/embed" if kind == "embedder" else "/predict"
    if kind == "link-predictor":
        questions = [{"source": source, "target": target} for source, target in ((A, B), ("", ""), (C, A), (5, A))]
    else:
        questions = [{"node_id": ids} for ids in ([A], [C, B], [B, B, A], [5, C])]
    asked = (
        questions[:3] * 12 + [question | {"unknown": how} for question in questions for how in ("error", "skip")] * 4
    )
    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(lambda params: client.get(route, params=params), asked))
    for params, response in zip(asked, together, strict=True):
        alone = client.get(route, params=params)
        assert response.status_code == alone.status_code
        for ours, theirs in zip(response.json().get("items", []), alone.json().get("items", []), strict=True):
            assert ours.pop("score", 0) == pytest.approx(theirs.pop("score", 0))
            assert ours == theirs


@pytest.mark.parametrize(
    ("kind", "route", "ids"),
    [
        ("classifier", "/predict", "node_id={}"),
        ("classifier", "/embed", "node_id={}"),
        ("embedder", "/embed", "node_id={}"),
        ("link-predictor", "/predict", f"target={B}&source={{}}"),
    ],
)
def test_the_shortcut_answers_as_the_route_does(serve, copy, kind, route, ids):
    """It leaves a parameter whose name is percent-encoded to the route."""
    client, statuses = serve(copy(kind), None), set()
    for id in A, f"{A}.0", A + 4, 5, "", "a%26b":
        for more in "", "&unknown=skip", "&unknown=", "&threshold=0.3", "&graph=g", "&node_type=node", "&wrong=1":
            query = ids.format(id) + more
            short, proper = (client.get(f"{route}?{one}") for one in (query, f"%{ord(query[0]):x}{query[1:]}"))
            assert (short.status_code, short.content) == (proper.status_code, proper.content)
            statuses.add(short.status_code)
    assert statuses == {200, 404, 422}
