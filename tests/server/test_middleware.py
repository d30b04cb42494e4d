"""Compression, signing in, OpenGrok's open calls, and its links without projects."""

import gzip
from datetime import datetime

import pytest
from bs4 import BeautifulSoup

from codeloupe import Index
from server.configured import ADMIN, READER, TOKENS, app_with, client_for
from sources.repos import Repo
from trees import write_tree

CODE = "".join(f"int needle{number};\n" for number in range(500))
OPEN_AND_TOKENS = f"[access]\nanonymous = true\n{TOKENS}"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The project is named as one of its own folders, as a source root often is."""
    root = tmp_path_factory.mktemp("middleware")
    repo = Repo(root / "src")
    first = repo.commit({"lib/a b.c": "int old;\n", "src/main.c": "int main;\n", "data.bin": b"\0" * 5000}, "Start")
    second = repo.commit({"lib/a b.c": CODE}, "Grow")
    Index(root / "index").update(root / "src", workers=0)
    return root / "index", first, second


@pytest.fixture(scope="module")
def client(world):
    return client_for(app_with(world[0], ""))


def test_replies_are_compressed_for_clients_that_ask(client):
    for path in ("/xref/src/lib/a b.c", "/raw/src/lib/a b.c", "/api/search?q=int", "/static/any/base.css"):
        with client.stream("GET", path, headers={"accept-encoding": "gzip"}) as reply:
            sent = b"".join(reply.iter_raw())
        plain = client.get(path, headers={"accept-encoding": "identity"})
        assert (reply.headers["content-encoding"], plain.headers.get("content-encoding")) == ("gzip", None), path
        assert "Accept-Encoding" in reply.headers["vary"]
        assert len(sent) < len(gzip.decompress(sent)) / 2
    assert client.get("/raw/src/lib/a b.c").text == CODE
    assert "content-encoding" not in client.get("/raw/src/data.bin").headers
    part = client.get("/static/any/base.css", headers={"range": "bytes=0-999"})
    assert (part.status_code, len(part.content), part.headers.get("content-encoding")) == (206, 1000, None)


@pytest.mark.parametrize("path", ["/raw/src/lib/a b.c", "/static/any/base.css"])
def test_a_compressed_reply_has_a_weak_etag_that_still_validates(client, path):
    tag = client.get(path).headers["etag"]
    assert tag == "W/" + client.get(path, headers={"accept-encoding": "identity"}).headers["etag"]
    assert client.get(path, headers={"if-none-match": tag}).status_code == 304


@pytest.mark.parametrize("link", ["/code/xref/src/lib/a%20b.c?full=a+%26b&r=x", "/code/source/search?q=%C3%A9"])
def test_signing_in_returns_to_the_link(world, link):
    client = client_for(app_with(world[0], f"[server]\nprefix = '/code'\n{OPEN_AND_TOKENS}"))
    sign_in = BeautifulSoup(client.get(link).text, "html.parser").find(id="sign-in")["href"]
    assert client.get(sign_in).status_code == 401
    assert client.get(sign_in, auth=("", READER)).headers["location"] == link


def test_signing_in_never_leads_to_another_site(world):
    client = client_for(app_with(world[0], OPEN_AND_TOKENS), READER)
    for target in ("//a.example", "https://a.example", "/\\a.example", "/\t/a.example", "a.example", "/a\r\nb: c", ""):
        assert client.get("/login", params={"next": target}).headers["location"] == "/", target


def test_every_page_says_who_is_signed_in(world):
    app = app_with(world[0], OPEN_AND_TOKENS.replace("'ann'", "'<ann>'"))
    for path in ("/", "/search?q=int", "/xref/src/", "/xref/src/src/main.c", "/history/src", "/help", "/nowhere"):
        named, anonymous = (
            BeautifulSoup(client_for(app, token).get(path).text, "html.parser") for token in (READER, None)
        )
        assert (named.find(id="user").text, named.find(id="sign-in")) == ("Signed in as <ann>", None), path
        assert anonymous.find(id="user") is None


def test_opengroks_health_calls_need_no_token_and_tell_nothing_of_a_hidden_project(tmp_path):
    index = Index(tmp_path / "index")
    index.update(write_tree(tmp_path / "hidden", {"a": "a"}), workers=0)
    app = app_with(tmp_path / "index", f"[projects.hidden]\nallow = []\n{TOKENS}")
    stranger = client_for(app)
    for call in ("system/ping", "system/indextime", "suggest/config", "system/ping/"):
        reply = stranger.get(f"/source/api/v1/{call}")
        assert (reply.status_code, "hidden" in reply.text) == (200, False)
    for call in ("system/version", "suggest", "projects", "system/pingx"):
        assert stranger.get(f"/api/v1/{call}").status_code == 401

    def index_time(client):
        return datetime.fromisoformat(client.get("/api/v1/system/indextime").json())

    first = index_time(stranger)
    index.update(write_tree(tmp_path / "open", {"a": "a"}), workers=0)
    second = index_time(stranger)
    index.update(write_tree(tmp_path / "hidden", {"a": "changed"}), workers=0)
    assert first < second == index_time(stranger) < index_time(client_for(app, ADMIN))


def test_links_of_an_opengrok_without_projects_lead_to_the_only_project(client, world):
    _, first, second = world
    file = "lib/a%20b.c"
    links = {
        f"/source/xref/{file}": "needle499",
        "/xref/lib/": "a b.c",
        "/xref/src/main.c": "main",
        f"/raw/{file}?r={first[:8]}": "int old;",
        f"/download/{file}": CODE,
        f"/more/{file}?full=needle7": "needle7",
        f"/history/{file}": "Grow",
        "/history/": "Grow",
        "/rss/": "Grow",
        f"/diff/{file}?r2=%2Flib%2Fa+b.c%40{second[:8]}&r1=/{file}@{first[:8]}": "needle499",
        f"/diff/src/main.c?r2=/src/main.c@{first[:8]}": "main",
        "/search?full=int&path=&project=&xrd=": "main.c",
        f"/api/v1/file/content?path=/{file}": CODE,
        f"/api/v1/file/genre?path={file}": "PLAIN",
        f"/api/v1/file/defs?path={file}": "needle499",
        "/api/v1/list?path=/lib": "a b.c",
        f"/api/v1/history?path=/{file}": "Grow",
        "/api/v1/history?path=/": "Grow",
        f"/api/v1/annotation?path=/{file}": second[:8],
    }
    replies = {link: client.get(link, follow_redirects=True) for link in links}
    assert [link for link, reply in replies.items() if reply.status_code != 200 or links[link] not in reply.text] == []
    absent = client.get("/api/v1/file/genre?path=/src/none.c")
    assert (absent.status_code, "src/src" in absent.text) == (404, False)


def test_with_several_projects_a_path_needs_one_and_hidden_ones_do_not_count(tmp_path):
    Index(tmp_path / "index").update(*(write_tree(tmp_path / name, {"a": name}) for name in ("one", "two")), workers=0)
    app = app_with(tmp_path / "index", f"[projects.one]\nallow = []\n{TOKENS}")
    assert client_for(app, ADMIN).get("/raw/a").status_code == 404
    assert client_for(app, READER).get("/raw/a").text == "two"
