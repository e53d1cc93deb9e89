"""The log beside a version, and the locks of a folder."""

import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hopsage.errors import HopsageError
from hopsage.storage import locks, log
from hopsage.storage.folder import append, changing, load_with_log, save, serving, since
from hopsage.storage.targets import Unwritable

RECORDS = [{"a": "line\nbreak"}, [1, 2**63 - 1], "é\ud800"]


@pytest.fixture
def position(tmp_path):
    position = save(tmp_path, {"n": 1})
    for record in RECORDS:
        position = append(position, record)
    return position


def test_records_come_back_with_their_version(position, tmp_path):
    assert load_with_log(tmp_path) == ({"n": 1}, RECORDS, position)
    assert since(position) == ([], position)
    later = append(position, 4)
    assert since(position) == ([4], later)


def test_a_log_cut_anywhere_gives_its_whole_records_and_can_be_added_to(position, tmp_path):
    content = position.log.read_bytes()
    for size in range(len(content)):
        position.log.write_bytes(content[:size])
        _, records, end = load_with_log(tmp_path)
        assert records == RECORDS[: content[:size].count(b"\n")]
        assert since(position) is None
        append(end, "next")
        assert load_with_log(tmp_path)[1] == [*records, "next"]


def test_damage_before_the_last_record_is_refused_by_name(position, tmp_path):
    position.log.write_bytes(position.log.read_bytes().replace(b"line", b"lime"))
    with pytest.raises(HopsageError, match=r"damaged.*version-000001\.log"):
        load_with_log(tmp_path)


def test_a_log_that_is_a_link_is_refused(position, tmp_path):
    position.log.symlink_to(position.log.rename(tmp_path / "elsewhere"))
    with pytest.raises(HopsageError, match="outside"):
        load_with_log(tmp_path)


def test_a_full_disk_leaves_the_log_as_it_was(position):
    before, limits = position.log.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(Unwritable, match="free space"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (position.logged + 5, limits[1]))
        try:
            append(position, "too long for what is left")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert position.log.read_bytes() == before


def test_a_log_goes_with_its_version(position, tmp_path):
    newer = save(tmp_path, {"n": 2}, 7)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"CURRENT", "version-000007"}
    assert (since(position), load_with_log(tmp_path)) == (None, ({"n": 2}, [], newer))


def test_a_reader_whose_log_is_pruned_opens_the_next_version(position, tmp_path, monkeypatch):
    def save_then_read(*arguments):
        monkeypatch.undo()
        save(tmp_path, {"n": 2})
        return log.read(*arguments)

    monkeypatch.setattr(log, "read", save_then_read)
    assert load_with_log(tmp_path)[:2] == ({"n": 2}, [])


def test_one_server_at_a_time_takes_writes(position, tmp_path):
    with serving(tmp_path):
        assert locks.is_served(tmp_path)
        with pytest.raises(HopsageError, match="Another server"), serving(tmp_path):
            pass
    assert not locks.is_served(tmp_path)


def test_a_writer_that_never_rests_lets_another_have_a_turn(position, tmp_path):
    started, done = threading.Event(), threading.Event()

    def busy():
        for turn in range(50):
            with changing(tmp_path):
                started.set()
                if done.wait(0.1):
                    return turn
        return None

    with ThreadPoolExecutor(1) as pool:
        turns = pool.submit(busy)
        started.wait()
        with changing(tmp_path):
            done.set()
    assert turns.result() is not None
