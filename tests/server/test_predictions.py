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
