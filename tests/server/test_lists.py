import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import hopsage

COLUMNS = ["item_id", "score", "rank", "source"]
OPTIONS = [
    ({}, {}),
    ({"k": 3, "method": "walk", "include_seen": True},) * 2,
    ({"among": ["i1", "a/b", "nothing"], "exclude": ["i1"], "unknown": "skip"},) * 2,
    (
        {"where": ["colour=red", "colour=blue", "price>=5"], "max_per": "colour=2"},
        {"where": {"colour": ["red", "blue"], "price": {">=": 5}}, "max_per": ("colour", 2)},
    ),
]


def records(frame):
    return frame[COLUMNS].to_dict("records")


def test_lists_are_those_that_python_gives(client, folder, rows_of):
    model = hopsage.load(folder)
    for query, options in OPTIONS:
        for user in "u1", "a stranger":
            answer = client.get("/recommend", params=query | {"user_id": user})
            assert rows_of(answer) == records(model.recommend([user], **options))
        for item in "i2", "/../c?#%":
            answer = client.get("/similar", params=query | {"item_id": item})
            assert rows_of(answer) == records(model.similar_items([item], **options))
        answer = client.post("/recommend", json=options | {"history": ["i2", "i6"]})
        assert rows_of(answer) == records(model.recommend_for(["i2", "i6"], **options))
    reasons = rows_of(client.get("/explain?user_id=u1&item_id=i5"))
    assert [row["value"] for row in reasons] == model.explain("u1", "i5")["value"].tolist()


def test_the_shortcut_and_the_route_proper_read_a_query_alike(client, rows_of):
    for rest in "", "&k=9&k=2", "&where=colour%3Dred&exclude=i4&exclude=i8", "&&include_seen=yes&k=+3":
        assert rows_of(client.get(f"/similar?item_id=a%2Fb{rest}")) == rows_of(
            client.get(f"/similar?item%5Fid=a/b{rest}")
        )


def test_requests_in_one_batch_get_their_own_answers_and_refusals(client, folder, rows_of):
    model, asked = hopsage.load(folder), [(f"i{n % 45}", 2 + n % 2) for n in range(180)]
    with ThreadPoolExecutor(30) as pool:
        answers = list(pool.map(lambda one: client.get("/similar?item_id={}&k={}".format(*one)), asked))
    for (item, k), answer in zip(asked, answers, strict=True):
        if int(item[1:]) < 38:
            alone = records(model.similar_items([item], k))
            assert rows_of(answer) == [row | {"score": pytest.approx(row["score"], 1e-5)} for row in alone]
        else:
            assert (answer.status_code, item in answer.json()["detail"]) == (404, True)


def test_a_bad_request_is_refused_with_its_cause(client):
    as_json = {"Content-Type": "application/json"}
    for answer, status, cause in [
        (client.get("/similar?item_id=nothing"), 404, "nothing"),
        (client.get("/recommend?user_id=u1&among=nothing"), 404, "nothing"),
        (client.get("/similar"), 422, "item_id"),
        (client.get("/similar?item_id="), 422, "item_id"),
        (client.get("/similar?item_id=i1&k=1000000000"), 422, "1000"),
        (client.get("/similar?item_id=i1&methd=walk"), 422, "methd"),
        (client.get("/similar?item_id=i1&where=size=3"), 422, "size"),
        (client.post("/recommend", json={"history": [["i1"]]}), 422, "history.0"),
        (client.post("/recommend", content=b'{"history": [', headers=as_json), 400, "not JSON"),
        (client.post("/recommend", content=b'{"history": ["\\ud800"]}', headers=as_json), 422, "history.0"),
        (client.post("/recommend", content=b"[" * 100_000, headers=as_json), 400, "body"),
        (client.post("/recommend", content=b"history=i1"), 400, "Content-Type"),
        (client.post("/items", content=b'[{"item_id": "i1", "price": NaN}]', headers=as_json), 422, "finite"),
        (client.post("/items", json="/etc/items.csv"), 422, "list"),
        (client.post("/items", json={"item_id": "i1"}), 422, "even for one row"),
        (client.post("/items", json=[{f"c{n}": 1} for n in range(5001)]), 422, "5,000 columns"),
        (client.post("/items", content=b" " * 10_000_001, headers=as_json), 413, "10,000,000 bytes"),
        (client.post("/items", content=iter([b" " * 1_000_000] * 11), headers=as_json), 413, "Too Large"),
    ]:
        assert answer.status_code == status and cause in answer.text, answer.text


def test_headers_that_never_end_are_cut_off(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as line:
        line.sendall(b"GET /health HTTP/1.1\r\nNote: ".ljust(65_001, b"x"))
        assert line.recv(1000).startswith(b"HTTP/1.1 400")


def test_health_and_metrics_report_on_the_server(client):
    for item in "i1", "i2", "nothing":
        client.get(f"/similar?item_id={item}")
    client.delete("/items/i3")
    assert client.get("/health").json() == {"status": "ok", "version": 1}
    metrics = client.get("/metrics").text
    for labels, count in ('GET",route="/similar",status="200', 2), ('DELETE",route="/items/{id}",status="200', 1):
        assert f'hopsage_request_seconds_count{{method="{labels}"}} {count}.0' in metrics
    assert "hopsage_model_version 1.0" in metrics and "nothing" not in metrics


@pytest.mark.parametrize("host", ["localhost.shop.example", "127.0.0.1.shop.example:80"])
def test_another_hosts_name_needs_the_token(serve, folder, host):
    guarded, tokenless = serve(folder), serve(folder, None)
    assert guarded.get("/similar?item_id=i1", headers={"Host": host}).status_code == 200
    del guarded.headers["Authorization"]
    for client, status in (guarded, 401), (tokenless, 403):
        assert client.get("/similar?item_id=i1", headers={"Host": "localhost:8000"}).status_code == 200
        assert client.get("/similar?item_id=i1", headers={"Host": host}).status_code == status
