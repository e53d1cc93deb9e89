import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

import hopsage
from hopsage import HopsageError
from hopsage.models.model import Model
from hopsage.parts import Draws
from hopsage.server import live


def items_of(model):
    return set(model.embeddings()["item_id"])


def users_of(model):
    return set(model.embeddings("users")["user_id"])


def stored(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def post(client, route, *rows):
    assert (answer := client.post(route, json=rows)).status_code == 200, answer.text


def test_a_write_is_seen_by_the_next_read_and_by_any_load(client, folder, rows_of):
    post(client, "/items", {"item_id": "new", "title": "Plain thing number 7", "colour": "red"})
    post(client, "/interactions", {"user_id": "eve", "item_id": "new"}, {"user_id": "eve", "item_id": "i4"})
    for item in "a/b", "/../c?#%":
        assert client.delete(f"/items/{quote(item, safe='')}").json() == {"version": 1}
    listed = rows_of(client.get("/recommend?user_id=eve&k=100&include_seen=true"))
    assert {row["item_id"] for row in listed} == {"new", *(f"i{n}" for n in range(38))}
    assert listed == hopsage.load(folder).recommend("eve", 100, include_seen=True).iloc[:, 1:].to_dict("records")


def test_reads_do_not_wait_until_the_model_is_ready_for_writes(serve, folder, monkeypatch, rows_of):
    begun, may_end, warm = threading.Event(), threading.Event(), Model.warm

    def slowly(model):
        begun.set()
        assert may_end.wait(60)
        return warm(model)

    monkeypatch.setattr(Model, "warm", slowly)
    client = serve(folder)
    assert begun.wait(60)
    with ThreadPoolExecutor() as pool:
        write = pool.submit(post, client, "/items", {"item_id": "new"})
        assert rows_of(client.get("/similar?item_id=i1")) and client.get("/health").json()["status"] == "ok"
        assert not write.done()
        may_end.set()
        write.result()
    assert rows_of(client.get("/similar?item_id=new"))


def test_a_model_that_lacks_its_sampler_is_served_only_for_reads(serve, tmp_path, rows_of):
    graph = hopsage.Graph.from_arrays([0, 1, 2], [1, 2, 3])
    hopsage.NodeEmbedder(hidden=8, max_steps=1, sampler=Draws(), verbose=False).fit(graph).save(tmp_path)
    with pytest.raises(HopsageError, match="your own sampler"):
        serve(tmp_path)
    assert rows_of(serve(tmp_path, read_only=True).get("/embed?node_id=1"))


def test_each_row_changes_only_the_columns_that_it_names(client, rows_of):
    post(client, "/items", {"item_id": "i1", "price": 99}, {"item_id": "i2", "colour": "green"})
    for conditions, item in (["price=99", "colour=green"], "i1"), (["price=2.5", "colour=green"], "i2"):
        listed = rows_of(client.get("/recommend", params={"user_id": "nobody", "where": conditions}))
        assert [row["item_id"] for row in listed] == [item]


def test_a_refused_write_spoils_no_other_and_leaves_no_trace(client, folder):
    bodies = [[{"user_id": f"new{n}", "item_id" if n % 3 else "wrong": "i1"}] for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda rows: client.post("/interactions", json=rows).status_code, bodies))
    assert statuses == [422, 200, 200] * 8
    assert client.delete("/items/nothing").status_code == client.delete("/users/nobody").status_code == 404
    assert {user for user in users_of(hopsage.load(folder)) if "new" in user} == {f"new{n}" for n in range(24) if n % 3}


@pytest.mark.parametrize(
    ("token", "read_only", "status"), [("sesame", False, 401), ("sesame", True, 403), (None, False, 403)]
)
def test_a_write_without_the_token_is_refused(serve, folder, token, read_only, status):
    client = serve(folder, token, read_only=read_only)
    before = stored(folder)
    for header in "", "Bearer", "Bearer sesam", "Basic sesame", "Bearer None", "Bearer sésame":
        headers = {"Authorization": header.encode()}
        assert client.post("/items", json=[{"item_id": "new"}], headers=headers).status_code == status
        assert client.delete("/users/u1", headers=headers).status_code == status
    assert stored(folder) == before


def test_a_server_with_no_token_follows_the_log_and_writes_nothing(serving, folder, soon):
    with serving(folder) as writer:
        post(writer, "/items", {"item_id": "early"})
        with serving(folder, None) as reader:
            post(writer, "/items", {"item_id": "late"})
            paths = [folder, *folder.rglob("*")]
            for path in paths:
                os.utime(path, (0, 0))
            soon(lambda: reader.get("/similar?item_id=late&exclude=early").status_code == 200)
        assert {path.stat().st_mtime for path in paths} == {0}


def test_a_removed_user_is_in_no_file_when_the_answer_comes(client, folder, rows_of):
    post(client, "/interactions", {"user_id": "forget/me", "item_id": "i1"}, {"user_id": "eve", "item_id": "i1"})
    assert any(b"forget/me" in content for content in stored(folder).values())
    assert client.delete("/users/forget/me").json() == {"version": 2}
    assert not any(b"forget/me" in content for content in stored(folder).values())
    assert rows_of(client.get("/recommend?user_id=forget/me"))[0]["source"] == "popular"
    assert "eve" in users_of(hopsage.load(folder))


@pytest.mark.parametrize("route", ["/items/i1", "/users/u1"])
def test_a_write_that_does_not_reach_the_disk_is_undone(client, folder, monkeypatch, route):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    post(client, "/items", {"item_id": "kept"})
    before = client.get("/recommend?user_id=u1&k=99&include_seen=true").json()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        answer = client.delete(route)
    assert answer.status_code == 507 and "No space" in answer.text
    assert client.get("/recommend?user_id=u1&k=99&include_seen=true").json() == before
    assert {"kept", "i1"} <= items_of(model := hopsage.load(folder)) and "u1" in users_of(model)
    assert client.delete(route).status_code == 200


def test_the_log_is_folded_when_it_is_long_and_at_shutdown(serving, folder, monkeypatch, soon):
    monkeypatch.setattr(live, "REPLAY_SECONDS", 1e-9)
    with serving(folder) as client:
        post(client, "/items", {"item_id": "first"})
        monkeypatch.undo()
        soon(lambda: client.get("/health").json()["version"] == 2)
        post(client, "/items", {"item_id": "second"})
        assert (folder / "version-000002.log").exists()
    assert {path.name for path in folder.glob("version*")} == {"version-000003"}
    assert {"first", "second"} <= items_of(hopsage.load(folder))


def test_a_newly_trained_model_is_picked_up_with_no_request_or_write_dropped(client, folder, train, soon, rows_of):
    newer, done = train(hidden=8), threading.Event()

    def keep_asking(name):
        acknowledged = []
        while not done.wait(0.02):
            post(client, "/interactions", {"user_id": (user := f"{name}{len(acknowledged)}"), "item_id": "i2"})
            assert rows_of(client.get(f"/recommend?user_id={user}"))[0]["source"] == "blend"
            acknowledged.append(user)
        return acknowledged

    client.delete("/items/i1"), client.delete("/users/u1"), post(client, "/items", {"item_id": "new", "price": 3})
    with ThreadPoolExecutor() as pool:
        askers = pool.map(keep_asking, "ab")
        try:
            soon(lambda: any(folder.glob("*.log")))
            newer.save(folder)
            soon(lambda: client.get("/health").json()["version"] >= 3)
        finally:
            done.set()
    model = hopsage.load(folder)
    assert model.settings.hidden == 8 and items_of(model) & {"i1", "new"} == {"new"}
    assert users_of(model) == {f"u{n}" for n in range(80) if n != 1}.union(*askers)
    assert rows_of(client.get("/similar?item_id=i2"))[0]["score"] == model.similar_items("i2")["score"][0]


def test_a_model_that_is_behind_its_folder_is_not_saved_over_it(client, folder, tmp_path):
    behind = hopsage.load(folder).update(items=[{"item_id": "mine"}], verbose=False)
    post(client, "/items", {"item_id": "theirs"})
    behind.save(tmp_path / "elsewhere")
    with pytest.raises(HopsageError, match="has changed since"):
        behind.save(folder)
    current = hopsage.load(folder).update(items=[{"item_id": "mine"}], verbose=False)
    current.save(folder), current.save(folder)
    post(client, "/interactions", {"user_id": "eve", "item_id": "mine"})
    assert {"mine", "theirs"} <= items_of(hopsage.load(folder))


def test_a_model_that_was_trained_further_takes_in_what_it_missed(client, folder, train):
    further, too_late = (hopsage.load(folder).partial_fit(max_steps=1, verbose=False) for _ in range(2))
    post(client, "/interactions", {"user_id": "eve", "item_id": "i1"})
    further.save(folder)
    assert "eve" in users_of(hopsage.load(folder))
    train(random_state=1).save(folder)
    with pytest.raises(HopsageError, match="has changed since"):
        too_late.save(folder)


def test_a_served_folder_takes_no_second_server_and_no_other_kind(client, serve, folder, saved):
    with pytest.raises(HopsageError, match="Another server"):
        serve(folder)
    with pytest.raises(HopsageError, match="server's recommender"):
        hopsage.load(saved / "embedder").save(folder)
    post(client, "/items", {"item_id": "new"})


def test_reads_go_on_while_the_folder_is_away(client, folder, rows_of):
    away = folder.rename(folder.with_name("away"))
    assert client.delete("/items/i1").status_code == 503
    assert rows_of(client.get("/similar?item_id=i1"))
    away.rename(folder)
    assert client.delete("/items/i1").status_code == 200
