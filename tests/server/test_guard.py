"""Off loopback. The application is called in this process, so no other machine can reach it."""

import pytest
from starlette.testclient import TestClient

from hopsage import HopsageError
from hopsage.server.app import build_app
from hopsage.server.guard import Access
from hopsage.server.live import living


def test_off_loopback_only_the_page_and_the_health_check_are_open(folder):
    with living(folder, writable=False) as live:
        client = TestClient(build_app(live, Access("sesame", loopback=False)), "http://localhost")
        described = client.get("/openapi.json", headers={"Authorization": "Bearer sesame"}).json()["paths"]
        for path, operations in described.items():
            for method, operation in operations.items():
                assert (client.request(method, path).status_code in (401, 403)) == (path != "/health")
                assert ("security" in operation) == (path != "/health")
        assert [client.get(path).status_code for path in ("/", "/page/map.js", "/openapi.json")] == [200, 200, 401]
        assert client.get("/similar?item_id=i1", headers={"Authorization": "bearer sesame"}).status_code == 200


def test_off_loopback_a_server_does_not_start_without_a_token():
    with pytest.raises(HopsageError, match="Set HOPSAGE_TOKEN"):
        Access(None, loopback=False)
