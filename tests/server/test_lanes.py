import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.requests import Request

from codeloupe import Index
from codeloupe.errors import NotFoundError
from codeloupe.web import waiting
from codeloupe.web.api import viewing
from codeloupe.web.waiting import while_connected
from server.configured import app_with, client_for, eventually
from trees import write_tree
from web.serving import serving


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("lanes")
    Index(root / "index").update(write_tree(root / "proj", {"a": "needle", "b": "needle"}), workers=0)
    return root / "index"


def test_endless_searches_let_quick_ones_pass_fill_the_server_and_stop_with_their_clients(index):
    app, running, pause = app_with(index, "[limits]\nconcurrent_searches = 3"), set(), threading.Event()

    @app.get("/endless")
    async def endless(request: Request):
        def work(is_abandoned):
            running.add(is_abandoned)
            while not is_abandoned():
                pause.wait(0.002)
            running.remove(is_abandoned)

        await while_connected(request, work)

    with serving(app) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as quick:

        def start_endless():
            client, count = socket.create_connection(("127.0.0.1", quick.base_url.port)), len(running)
            client.sendall(b"GET /endless HTTP/1.1\r\nHost: localhost\r\n\r\n")
            eventually(lambda: len(running) > count)
            return client

        with start_endless(), start_endless():
            assert quick.get("/api/search?q=needle").json()["total"] == 2
            with start_endless():
                refused = quick.get("/api/search?q=needle")
                assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
                assert quick.get("/healthz").status_code == 200
        eventually(lambda: not running and not app.state.site.lanes.under_way)
        assert quick.get("/api/search?q=needle").status_code == 200


def test_every_search_of_a_crowd_gets_its_turn_whether_or_not_others_fail(index):
    app = app_with(index, "")
    with client_for(app) as client, ThreadPoolExecutor(12) as pool:
        replies = pool.map(client.get, ["/api/search?q=needle", "/api/search?q=defs:("] * 50)
        assert [reply.status_code for reply in replies] == [200, 400] * 50
    assert app.state.site.lanes.under_way == 0


def test_the_deadline_comes_from_the_settings(index):
    result = client_for(app_with(index, "[limits]\nsearch_timeout_s = 1e-9")).get("/api/search?q=needle").json()
    assert (result["stopped_by"], len(result["files"])) == ("deadline", 1)


def test_pages_that_fill_every_thread_are_refused_and_hold_up_no_search_or_monitor(index, monkeypatch):
    threads, entered, release = 40, [], threading.Event()

    def stuck(request, project):
        entered.append(project)
        release.wait(60)
        raise NotFoundError("no history")

    monkeypatch.setattr(viewing, "history_of", stuck)
    monkeypatch.setattr(waiting, "MOST_OTHER_REQUESTS", threads + 2)
    app = app_with(index, "")
    with (
        serving(app) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=20) as client,
        ThreadPoolExecutor(threads + 2) as pool,
    ):
        try:
            replies = [pool.submit(client.get, "/api/history?path=proj") for _ in range(threads + 2)]
            eventually(lambda: (len(entered), app.state.site.other_requests) == (threads, threads + 2))
            refused = client.get("/xref/proj/a")
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            for path in ("/healthz", "/metrics", "/api/search?q=needle", "/search?full=needle"):
                assert client.get(path).status_code == 200, path
        finally:
            release.set()
        assert {reply.result().status_code for reply in replies} == {404}
        assert client.get("/xref/proj/a").status_code == 200
        assert app.state.site.other_requests == 0
