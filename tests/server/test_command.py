"""`hopsage serve` as a process."""

import importlib
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import hopsage
from hopsage import HopsageError
from hopsage.cli.serve import serve


@pytest.fixture
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


def test_no_acknowledged_write_is_lost_to_sigkill(scripts, folder):
    assert scripts("crashes").crash(folder, kills=2) > 0


def test_an_update_works_beside_a_server_which_then_stops_cleanly(scripts, folder, tmp_path):
    serving, table = scripts("serving"), tmp_path / "items.csv"
    table.write_text("item_id,price\nfrom-the-file,3\n")
    with serving.started("-m", "hopsage", "serve", folder, "--port", "0") as (server, port):
        headers = {"Authorization": f"Bearer {serving.TOKEN}"}
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False) as client:
            client.post("/items", json=[{"item_id": "before"}]).raise_for_status()
            subprocess.run([sys.executable, "-m", "hopsage", "update", folder, "--items", table], check=True)
            client.post("/items", json=[{"item_id": "after"}]).raise_for_status()
            client.get("/similar?item_id=from-the-file").raise_for_status()
        server.send_signal(signal.SIGTERM)
        assert server.wait(120) == 0
    assert not list(folder.glob("*.log"))
    assert {"before", "from-the-file", "after"} <= set(hopsage.load(folder).embeddings()["item_id"])


def test_what_stops_a_start_is_named(folder, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(HopsageError, match="another --host or --port"):
        serve(folder, port=taken.getsockname()[1])
    with pytest.raises(HopsageError, match="no model at"):
        serve(tmp_path / "nothing", port=0)
    with pytest.raises(HopsageError, match="--images"):
        serve(folder, port=0, images=tmp_path / "nothing")
    monkeypatch.delitem(sys.modules, "hopsage.server.running")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(HopsageError, match="needs the extra 'serve'"):
        serve(folder)
