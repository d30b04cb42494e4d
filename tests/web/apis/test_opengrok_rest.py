"""Each read call of OpenGrok's REST API: its shapes, escaping, paging and status codes."""

import itertools
import re
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from starlette.testclient import TestClient

from codeloupe.settings import Limits, Settings
from codeloupe.web.app import create_app
from web.apis.sample import CRLF_UTF16, FIRST_MAIN, MAIN, ODD_NAME, PNG, WIDE_LINE

ADMIN = {"Authorization": "Bearer a-token-of-the-admin"}
PATH_CALLS = ["file/content", "file/genre", "file/defs", "list", "history", "annotation"]


@pytest.fixture(scope="module")
def get(api):
    def call(address, status=200, headers=None, **parameters):
        response = api.get(f"/source/api/v1/{address}", params=parameters or None, headers=headers)
        assert response.status_code == status, response.text
        if status >= 400:
            assert list(response.json()) == ["message"]
        return response.json() if response.headers.get("content-type") == "application/json" else response

    return call


def test_search_reply_is_exactly_opengroks(get):
    reply = get("search", symbol="limit", projects="proj", sort="fullpath")
    assert isinstance(reply.pop("time"), int)
    use = "\tif (n &lt; <b>limit</b> &amp;&amp; \"a\" &gt; 'b') return clamp(n, <b>limit</b>);"
    assert reply == {
        "resultCount": 2,
        "startDocument": 0,
        "endDocument": 1,
        "results": {
            "/proj/src/main.c": [{"line": use, "lineNumber": "3", "tag": None}],
            "/proj/src/util.h": [{"line": "/* é */ int <b>limit</b>;", "lineNumber": "1", "tag": "variable"}],
        },
    }


def test_search_without_hits(get):
    reply = get("search", full="nowhere")
    assert (reply["resultCount"], reply["startDocument"], reply["endDocument"], reply["results"]) == (0, 0, -1, {})


@pytest.mark.parametrize("query", ["needle", "re:/nee+dle/"])
def test_search_pages_by_files_and_counts_them_all(get, query):
    pages = [get("search", full=query, start=start, maxresults=12) for start in (0, 12, 24, 36)]
    assert [(page["startDocument"], page["endDocument"]) for page in pages] == [(0, 11), (12, 23), (24, 29), (36, 35)]
    assert {page["resultCount"] for page in pages} == {30}
    assert [path for page in pages for path in page["results"]] == list(get("search", full=query)["results"])
    assert get("search", full=query, page=2, maxresults=12)["results"] == pages[1]["results"]
    counted = get("search", full=query, maxresults=0)
    assert (counted["resultCount"], counted["results"]) == (30, {})


def test_search_gives_all_lines_whole_unless_asked_for_fewer(get):
    assert {len(hits) for hits in get("search", full="needle")["results"].values()} == {12}
    assert {len(hits) for hits in get("search", full="needle", maxhitsperfile=2)["results"].values()} == {2}
    [hit] = get("search", full="haystack")["results"]["/other/wide.txt"]
    assert hit["line"] == WIDE_LINE.replace("haystack", "<b>haystack</b>")


@pytest.mark.parametrize(
    ("address", "paths"),
    [
        ("def=check", ["/proj/src/main.c"]),
        ("defs=check", ["/proj/src/main.c"]),
        ("def=Check", []),
        ("refs=clamp&type=c&path=main", ["/proj/src/main.c"]),
        ("full=limber&full=check", ["/other/lim.c"]),
        ("full=limber&path=&type=&projects=&start=&maxresults=&sort=odd&stray=1", ["/other/lim.c"]),
        ("def=limit&projects=other", ["/other/lim.c"]),
        ("def=limit&projects=other&projects=proj", ["/other/lim.c", "/proj/src/util.h"]),
        ("def=limit&projects=other,%20proj,unknown", ["/other/lim.c", "/proj/src/util.h"]),
        ("def=limit&projects=unknown", []),
        ("full=comma&projects=a,b", ["/a,b/x.txt"]),
        (r"full=int\s%2Blimit,&regexp=true", ["/other/lim.c"]),
        ("full=oddly", [f"/other/{ODD_NAME}"]),
    ],
)
def test_search_parameters(get, address, paths):
    assert sorted(get(f"search?{address}")["results"]) == paths


def test_search_hits_that_have_no_line(get, sample):
    assert get("search", path="logo")["results"] == {"/proj/logo.png": [{"line": "...", "lineNumber": "", "tag": None}]}
    [hit] = get("search", hist="overflow", path="main")["results"]["/proj/src/main.c"]
    said = "2020-09-13T13:59:40+01:30 Author Two &lt;two@example.com&gt; Respect the limit Because of overflow."
    assert hit == {"line": f"{sample.last[:8]} {said}", "lineNumber": "", "tag": None}


@pytest.mark.parametrize(
    "address", ["", "full=", "full=%20", "full=foo()", "def=%22a", "full=a&start=-1", "full=a&maxresults=x"]
)
def test_search_refuses_what_it_cannot_read(get, address):
    get(f"search?{address}", 400)


def test_search_that_runs_out_of_time_does_not_pass_for_complete(sample):
    app = create_app(sample.index, Settings(limits=Limits(search_timeout_s=1e-9)))
    client = TestClient(app, base_url="http://localhost")
    response = client.get("/api/v1/search?full=needle")
    assert response.status_code == 503
    assert "not finished" in response.json()["message"]
    assert client.get("/api/v1/search?full=needle&maxresults=1").json()["resultCount"] == 30


def test_a_count_that_runs_out_of_time_says_so(get, monkeypatch):
    seconds = itertools.count()
    monkeypatch.setattr("codeloupe.search.executor.time", SimpleNamespace(perf_counter=lambda: next(seconds)))
    reply = get("search", full="re:/nee+dle/", maxresults=2)
    assert (len(reply["results"]), reply["partialResult"]) == (2, True)
    assert 2 < reply["resultCount"] < 30


@pytest.mark.parametrize("query", ["needle", "re:/nee+dle/"])
def test_search_takes_the_largest_numbers(get, query):
    most = 2**31 - 1
    assert len(get("search", full=query, maxresults=most, maxhitsperfile=most)["results"]) == 30
    assert get("search", full=query, maxresults=most, page=most)["results"] == {}


@pytest.mark.parametrize("call", PATH_CALLS)
def test_missing_paths(get, call):
    get(call, 406)
    get(f"{call}?path=", 406)
    for path in ("/proj/nowhere.c", "/unknown/a.c", "/proj/../secret.txt", "/proj/.git/config", "/proj/a\0b"):
        get(call, 404, path=path)


def test_file_content(get, sample):
    for path in ("/proj/src/main.c", "proj/src/main.c", "//proj//src/main.c"):
        response = get("file/content", path=path, headers={"Accept": "text/plain"})
        assert (response.text, response.headers["content-type"]) == (MAIN, "text/plain; charset=utf-8")
    assert get("file/content", path="/proj/src/main.c", revision=sample.moved[:8]).text == FIRST_MAIN
    assert get("file/content", path="/other/link").text == "../secret.txt"
    get("file/content", 404, path="/proj/src/main.c", revision="nowhere")
    get("file/content", 404, path="/proj/src")
    get("file/content", 404, path="/proj")


@pytest.mark.parametrize(
    ("path", "accept", "content"),
    [
        ("/other/saved.txt", "text/plain", "größe\nzwei\n".encode()),
        ("/other/saved.txt", "application/json, text/plain, */*", "größe\nzwei\n".encode()),
        ("/other/saved.txt", "application/octet-stream", CRLF_UTF16),
        ("/other/saved.txt", "application/octet-stream, */*", CRLF_UTF16),
        ("/other/saved.txt", "text/*;q=0.1, application/*", CRLF_UTF16),
        ("/other/saved.txt", "application/json", None),
        ("/proj/logo.png", "application/octet-stream", PNG),
        ("/proj/logo.png", "*/*", PNG),
        ("/proj/logo.png", "text/plain", None),
    ],
)
def test_file_content_goes_by_accept(get, path, accept, content):
    response = get("file/content", 200 if content else 406, path=path, headers={"Accept": accept})
    assert content is None or response.content == content


def test_file_genre(get):
    genres = [get("file/genre", path=f"/proj/{name}").text for name in ("src/main.c", "logo.png", "blob.bin")]
    assert genres == ["PLAIN", "IMAGE", "DATA"]


def test_file_defs(get):
    found = {each["symbol"]: each for each in get("file/defs", path="/proj/src/util.h")}
    assert found["limit"] == {
        "type": "variable",
        "signature": None,
        "text": "/* é */ int limit;",
        "symbol": "limit",
        "lineStart": 12,
        "lineEnd": 17,
        "line": 1,
        "namespace": None,
    }
    assert (found["clamp"]["type"], found["clamp"]["signature"]) == ("prototype", "(int value, int most)")
    assert (found["size"]["type"], found["width"]["namespace"], found["width"]["line"]) == ("typedef", "box", 5)
    assert all(each["text"][each["lineStart"] : each["lineEnd"]] == name for name, each in found.items())
    assert get("file/defs", path="/proj/logo.png") == []


def test_file_defs_of_macros_and_long_lines(client_of):
    client = client_of({"a.c": "#define A (1)\n#define B(x) (x)\n" + "".join(f"int v{n};" for n in range(500))})
    found = client.get("/api/v1/file/defs?path=/proj/a.c").json()
    assert [each["signature"] for each in found if each["type"] == "macro"] == [None, "(x)"]
    assert (found[-1]["text"], found[-1]["lineStart"]) == ("v499;", 4385)


def test_list(get, sample):
    assert get("list", path="proj/src")[0] == {
        "path": "/proj/src/main.c",
        "numLines": 5,
        "loc": None,
        "date": (sample.root / "proj/src/main.c").stat().st_mtime_ns // 10**6,
        "description": None,
        "pathDescription": "",
        "isDirectory": False,
        "size": len(MAIN),
    }
    folder = get("list", path="/proj/")[0]
    assert (folder["path"], folder["isDirectory"], folder["size"], folder["numLines"]) == ("/proj/src", True, None, 10)
    assert [each["path"] for each in get("list", path="/")] == ["/a,b", "/other", "/proj"]


def test_history(get, sample):
    reply = get("history", path="/proj/src/main.c")
    assert [entry["revision"] for entry in reply["entries"]] == [sample.last[:8], sample.moved[:8], sample.first[:8]]
    assert (reply["start"], reply["count"], reply["total"]) == (0, 1000, 3)
    assert (reply["entries"][0]["tags"], reply["entries"][0]["files"]) == (None, [])
    first = {
        "revision": sample.first[:8],
        "date": 1_600_000_060_000,
        "author": "Author One <one@example.com>",
        "tags": "v1",
        "message": "Start <here>",
        "files": ["/proj/gone.txt", "/proj/src/old.c", "/proj/src/util.h"],
    }
    page = get("history", path="/proj", withFiles="True", start=2, max=5)
    assert page == {"entries": [first], "start": 2, "count": 5, "total": 3}
    assert get("history", path="/proj/gone.txt")["total"] == 2
    for path in ("/other/lim.c", "/other", "/proj/untracked.txt"):
        assert get("history", 204, path=path).content == b""


def test_annotation(get, sample):
    lines = get("annotation", path="/proj/src/main.c")
    blamed = [line[:8] for line in sample.repo.git("blame", "-l", "--root", "src/main.c").split("\n")]
    assert [line["revision"] for line in lines] == blamed
    assert [line["version"] for line in lines] == ["3/3", "1/3", "3/3", "1/3", "1/3"]
    assert lines[0] == {
        "revision": sample.last[:8],
        "author": "Author Two",
        "description": f"changeset: {sample.last[:8]}\nsummary: Respect the limit\n"
        "user: Author Two <two@example.com>\ndate: Sun Sep 13 12:29:40 UTC 2020",
        "version": "3/3",
    }
    older = get("annotation", path="/proj/src/main.c", revision=sample.moved)
    assert [line["version"] for line in older] == ["1/2"] * 3
    assert [line["revision"] for line in get("annotation", path="/proj/notes.txt")][1] == "00000000"


def test_suggest(get):
    reply = get("suggest", field="full", full="😀 lim check", caret=6)
    assert list(reply) == ["time", "suggestions", "identifier", "queryText", "partialResult"]
    assert reply["suggestions"] == [
        {"phrase": "limit", "projects": ["other", "proj"], "score": 3},
        {"phrase": "limber", "projects": ["other"], "score": 1},
    ]
    assert (reply["queryText"], reply["partialResult"]) == (f"😀 {reply['identifier']} check", False)
    for name in ("projects[]", "projects"):
        [only] = get("suggest", field="defs", defs="lim", **{name: "proj"})["suggestions"]
        assert only == {"phrase": "limit", "projects": ["proj"], "score": 1}
    assert [each["projects"] for each in get("suggest", field="path", path="util")["suggestions"]] == [["proj"]]
    assert [each["word"] for each in get("suggest", query="lim", maxResults=1)["suggestions"]] == ["limit"]
    get("suggest", 400, field="colour")
    get("suggest", 400, full="lim")


def test_suggest_config_and_popularity(get):
    config = get("suggest/config")
    assert len(config) == 14
    assert config["allowedFields"] == ["full", "defs", "refs", "path", "hist", "type"]
    assert (config["enabled"], config["maxResults"], config["allowMostPopular"]) == (True, 10, False)
    assert get("suggest/popularity/proj") == []
    get("suggest/popularity/unknown", 404)


@pytest.mark.parametrize(
    ("address", "reply"),
    [
        ("projects", ["a,b", "other", "proj"]),
        ("projects/", ["a,b", "other", "proj"]),
        ("projects/indexed", ["a,b", "other", "proj"]),
        ("projects/proj/repositories/", ["/proj"]),
        ("projects/a,b/files", ["/a,b/x.txt"]),
        ("projects/proj/repositories", ["/proj"]),
        ("projects/other/repositories", []),
        ("projects/proj/repositories/type", ["git"]),
        ("projects/other/repositories/type", []),
        ("projects/proj/property/path", "/proj"),
        ("projects/proj/property/indexed", True),
        ("projects/other/property/historyEnabled", False),
        ("repositories/property/type?repository=/proj", "git"),
        ("repositories/property/branch?repository=/proj", "main"),
        ("repositories/property/working?repository=/proj", True),
        ("repositories/property/parent?repository=/proj", None),
        ("groups", ["most"]),
        ("groups/most/allprojects", ["other", "proj"]),
    ],
)
def test_projects_repositories_and_groups(get, address, reply):
    assert get(address) == reply


def test_current_version_and_group_pattern(get, sample):
    version = get("repositories/property/currentVersion", repository="/proj")
    assert version == f"2020-09-13 13:59 +0130 {sample.last[:8]} Author Two Respect the limit"
    pattern = get("groups/most/pattern").text
    assert [name for name in get("projects") if re.fullmatch(pattern, name)] == ["other", "proj"]


@pytest.mark.parametrize(
    "address",
    [
        *(f"projects/unknown/{call}" for call in ("files", "repositories", "repositories/type", "property/name")),
        *("projects/proj/property/unknown", "groups/unknown/allprojects", "groups/unknown/pattern"),
        *(f"repositories/property/type?repository={path}" for path in ("/other", "/proj/src", "/unknown")),
    ],
)
def test_unknown_names(get, address):
    get(address, 404)


def test_messages(get, api):
    assert api.post("/api/v1/messages", json={"text": "<b>soon</b>", "tags": ["proj"]}, headers=ADMIN).is_success
    [message] = get("messages", tag="proj")
    assert message.pop("created") < message.pop("expiration")
    assert message == {"text": "&lt;b&gt;soon&lt;/b&gt;", "messageLevel": "info", "tags": ["proj"], "expired": False}
    assert get("messages") == []


def test_system(get, sample):
    assert get("system/ping").text == ""
    assert re.fullmatch(r"1\.7\.13 \(\S+\)", get("system/version").text)
    indexed = get("system/indextime")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\+00:00", indexed)
    started = datetime.fromtimestamp(int((sample.root / "secret.txt").stat().st_mtime), UTC)
    assert started <= datetime.fromisoformat(indexed) <= datetime.now(UTC)
