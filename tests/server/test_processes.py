"""The real `codeloupe serve`, with its processes."""

import http.client
import os
import re
import signal
import socket
from contextlib import closing, suppress

import psutil
import pytest

from codeloupe.cli.serve import _for_a_network
from codeloupe.settings import Settings, read_settings
from codeloupe.web.sharing import Shared
from server.configured import ADMIN_TOKEN, TOKENS, eventually, running, settings_file
from trees import run_command, write_tree


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("served"), {"first/a.txt": "one", "roots/second/a.txt": "two"})


@pytest.fixture(scope="module")
def server(folder):
    text = f"source_roots = ['roots']\n[projects.first]\nsource = 'first'\n[projects.frist]\n{ADMIN_TOKEN}"
    with running(folder, "--settings", settings_file(folder, text), "--processes=2", "--workers=0") as server:
        eventually(lambda: total(server, "one"))
        yield server


def total(server, query):
    return server.ask("GET", "/api/search", params={"q": query}).json()["total"]


def children(server):
    return psutil.Process(server.pid).children()


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def held(server):
    """How many connections each child has."""
    return sorted(len(child.net_connections("tcp")) for child in children(server))


def finished(server, method, path, **options):
    reply = server.ask(method, path, **options)
    address = reply.headers.get("location")
    while reply.status_code == 202:
        reply = server.ask("GET", address)
    return reply.status_code


def test_kept_connections_are_spread_evenly_and_all_processes_agree(server):
    def counted():
        return int(re.search(r'route="/healthz",status="2xx"} (\d+)', server.ask("GET", "/metrics").text)[1])

    server.ask("GET", "/healthz")
    assert server.ask("POST", "/api/v1/messages", json={"text": "Notice"}).status_code == 201
    before = counted()
    eventually(lambda: held(server) == [0, 0, 0])
    clients = [http.client.HTTPConnection("127.0.0.1", int(server.port)) for _ in range(8)]
    for client in clients:
        client.connect()
    for client in clients:
        for path, expected in (("/healthz", b"ok"), ("/api/v1/messages?tag=main", b"Notice")):
            client.request("GET", path)
            assert expected in client.getresponse().read()
    assert held(server) == [0, 4, 4]
    assert [counted(), counted()] == [before + 8] * 2
    for client in clients:
        client.close()


def test_an_admin_adds_reindexes_and_removes_a_project(server, folder):
    assert finished(server, "POST", "/api/v1/projects", content="second") == 201
    assert [total(server, "two"), total(server, "two")] == [1, 1]
    write_tree(folder, {"roots/second/b.txt": "two"})
    assert finished(server, "PUT", "/api/v1/projects/second/indexed") == 204
    assert total(server, "two") == 2
    assert finished(server, "DELETE", "/api/v1/projects/second") == 204
    assert [total(server, "two"), total(server, "two")] == [0, 0]


def test_another_process_can_index_meanwhile(server, folder):
    done = run_command(folder / "index", "index", "--workers=0", write_tree(folder / "third", {"a.txt": "three"}))
    assert done.returncode == 0, done.stderr
    assert total(server, "three") == 1


def test_children_that_are_killed_are_replaced(server, folder):
    before = children(server)
    for child in before:
        child.kill()
    eventually(lambda: all(map(is_gone, before)))
    write_tree(folder, {"first/new.txt": "four"})
    eventually(lambda: total(server, "four"))
    assert len(children(server)) == 3
    assert server.errors().count("was killed by signal 9; starting it again") == 3


@pytest.mark.parametrize(
    ("head", "status"),
    [
        (b"GET /healthz?" + b"a" * 60_000 + b" HTTP/1.1\r\n\r\n", b"200"),
        (b"GET /healthz?" + b"a" * 66_000 + b" HTTP/1.1\r\n\r\n", b"414"),
        (b"GET /healthz HTTP/1.1\r\nA: " + b"a" * 132_000 + b"\r\n\r\n", b"431"),
        (b"GET /healthz HTTP/1.1\r\nA: " + b"a" * 132_000, b"431"),
        (b"POST /mcp HTTP/1.1\r\nContent-Length: 9000000000\r\n\r\n", b"413"),
        (b"nonsense\r\n\r\n", b"400"),
    ],
    ids=["long", "address", "header", "endless header", "body", "not HTTP"],
)
def test_a_request_past_a_limit_is_refused_at_once(server, head, status):
    with closing(socket.create_connection(("127.0.0.1", int(server.port)), timeout=20)) as client:
        client.sendall(head)
        assert client.recv(100).split()[1] == status


def test_a_rule_for_no_project_is_warned_of(server):
    assert "projects.frist, and there is no such project" in server.errors()


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGTERM", "SIGKILL"])
def test_nothing_outlives_the_server(tmp_path, ending):
    code = "".join(f"int f{n}(int a) {{ return a + {n}; }}\n" for n in range(3000))
    source = write_tree(tmp_path / "proj", {f"{n}.c": code for n in range(60)})
    with running(tmp_path, source, "--processes=1", "--workers=1") as server:
        parent = psutil.Process(server.pid)
        family = eventually(lambda: len(all_of := parent.children(recursive=True)) > 2 and all_of)
        if ending == "Ctrl-C":
            os.killpg(server.pid, signal.SIGINT)
        else:
            server.send_signal(getattr(signal, ending))
        assert server.wait(60) == (-9 if ending == "SIGKILL" else 0)
        eventually(lambda: all(map(is_gone, family)))
        assert server.errors() == ""


def test_listening_beyond_loopback_warns_unless_there_are_rules(tmp_path, capsys):
    assert socket.gethostname().lower() in _for_a_network(Settings()).server.allowed_hosts
    assert "no access rules" in capsys.readouterr().err
    _for_a_network(read_settings(settings_file(tmp_path, TOKENS)))
    assert capsys.readouterr().err == ""


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_no_change_to_a_shared_value_is_lost():
    shared = Shared([])
    child = os.fork()
    try:
        for number in range(300):
            shared.change(lambda numbers, number=number: [*numbers, number])
    finally:
        if not child:
            os._exit(0)
    os.waitpid(child, 0)
    assert sorted(shared.get()) == sorted([*range(300)] * 2)
