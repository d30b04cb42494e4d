import json
import shutil
from itertools import pairwise

import pytest
from starlette.testclient import TestClient

from codeloupe import Index
from codeloupe.service.server_state import ServerState
from codeloupe.web.app import create_app
from trees import run_command
from web.apis.sample import BIG_LINES, FIRST_MAIN, MAIN, ODD_NAME, WIDE_LINE


@pytest.fixture(scope="module")
def get(api):
    def call(name, status=200, **parameters):
        response = api.get(f"/api/{name}", params=parameters)
        assert response.status_code == status, response.text
        return response.json()

    return call


def test_search_takes_an_empty_parameter_as_absent(get):
    reply = get("search", q="limit", limit="", sort="", project="", cursor="")
    assert reply["files"] == get("search", q="limit")["files"] != []


def test_answers_about_a_project_whose_folder_is_absent_say_so(tmp_path):
    for name in ("here", "away"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.c").write_text("int word;\n")
    Index(tmp_path / "index").update(tmp_path / "here", tmp_path / "away", workers=0)
    shutil.rmtree(tmp_path / "away")
    app = create_app(tmp_path / "index", state=ServerState(str(tmp_path), has_indexer=True))
    client = TestClient(app, base_url="http://localhost")
    note = "The folder of away is absent or cannot be read, so the answer is from the index."
    for name, notes in (("here", []), ("away", [note])):
        for address in (f"file?path={name}/a.c", f"outline?path={name}/a.c", f"list?path={name}"):
            assert client.get(f"/api/{address}").json()["notes"] == notes
        for address in (f"{name}/a.c", f"{name}/"):
            assert (note in client.get(f"/xref/{address}").text) == bool(notes)


def test_lines(get):
    reply = get("lines", q="haystack", path="other/wide.txt")
    assert (reply["query"], reply["project"], reply["path"]) == ("full:haystack", "other", "wide.txt")
    assert [(line["number"], line["text"], line["spans"]) for line in reply["lines"]] == [
        (2, WIDE_LINE, [[25000, 25008]])
    ]
    assert [line["number"] for line in get("lines", q="return", path="proj/src/old.c", revision="v1")["lines"]] == [2]


def test_file(get):
    assert get("file", path="proj/src/main.c", start=2, end=3) == {
        "project": "proj",
        "path": "src/main.c",
        "language": "c",
        "total_lines": 5,
        "start": 2,
        "lines": MAIN.splitlines()[1:3],
        "next_start": None,
        "notes": [],
    }
    assert get("file", path="other/saved.txt", end=99)["lines"] == ["größe", "zwei"]
    assert get("file", path="other/empty.txt")["lines"] == []
    assert get("file", path=f"other/{ODD_NAME}")["lines"] == ["oddly"]
    for version in ({"branch": "stable"}, {"revision": "v1"}):
        assert get("file", path="proj/src/old.c", **version)["lines"] == FIRST_MAIN.splitlines()


def test_file_ranges_cross_chunks_and_say_where_to_go_on(get):
    first = get("file", path="other/big.txt")
    rest = get("file", path="other/big.txt", start=first["next_start"])
    assert (first["lines"] + rest["lines"], rest["next_start"]) == (BIG_LINES, None)
    for start, stop in pairwise(range(1, 12_002, 1500)):
        assert get("file", path="other/big.txt", start=start, end=stop - 1)["lines"] == BIG_LINES[start - 1 : stop - 1]


def test_list(get):
    assert [(each["name"], each["files"]) for each in get("list")["children"]] == [
        ("a,b", 1),
        ("other", 37),
        ("proj", 7),
    ]
    assert [(each["name"], each["lines"]) for each in get("list", path="proj/src")["children"]] == [
        ("main.c", 5),
        ("util.h", 5),
    ]
    for version in ({"branch": "stable"}, {"revision": "v1"}):
        assert [each["name"] for each in get("list", path="proj/src", **version)["children"]] == ["old.c", "util.h"]


def test_outline(get):
    [entry] = get("outline", path="proj/src/main.c")["entries"]
    assert (entry["name"], entry["kind"], entry["line"], entry["last_line"]) == ("check", "function", 2, 5)


def test_graph_and_status_are_the_commands(get, sample):
    printed = run_command(sample.index, "cfg", "proj/loop.ll", "count", "--format", "json").stdout
    assert get("graph", path="proj/loop.ll", function="count") == json.loads(printed)
    printed = run_command(sample.index, "status", "--json").stdout
    counts = [
        {each["name"]: each["files"] for each in status["projects"]} for status in (get("status"), json.loads(printed))
    ]
    assert counts[0] == counts[1] != {}


def test_history(get, sample):
    first = get("history", path="proj/src/main.c", limit=2)
    rest = get("history", path="proj/src/main.c", cursor=first["next_cursor"], changes=True)
    logged = sample.repo.git("log", "--follow", "--format=%H", "src/main.c").split()
    assert [entry["commit"]["id"] for entry in first["entries"] + rest["entries"]] == logged
    assert (first["entries"][0]["changes"], rest["next_cursor"], rest["entries"][0]["path"]) == (
        None,
        None,
        "src/old.c",
    )
    assert {"kind": "added", "path": "gone.txt", "old_path": None} in rest["entries"][0]["changes"]
    assert [entry["commit"]["id"] for entry in get("history", path="proj", branch="stable")["entries"]] == [
        sample.first
    ]


def test_blame(get, sample):
    reply = get("blame", path="proj/src/main.c", start=3)
    assert reply["runs"] == [
        {"start": 3, "end": 3, "commit": sample.last},
        {"start": 4, "end": 5, "commit": sample.first},
    ]
    assert [commit["author"] for commit in reply["commits"].values()] == ["Author Two", "Author One"]
    assert [run["commit"] for run in get("blame", path="proj/notes.txt")["runs"]] == [sample.last, None, sample.last]


@pytest.mark.parametrize(
    ("name", "parameters", "status", "said"),
    [
        ("file", {}, 400, "path"),
        ("file", {"path": "proj/src/main.c", "start": 6}, 400, "there is no line 6: proj/src/main.c has 5"),
        ("file", {"path": "proj/src/main.c", "start": 3, "end": 2}, 400, "before its start"),
        ("file", {"path": "proj/logo.png"}, 400, "is binary"),
        ("file", {"path": "other/link"}, 400, "symbolic link"),
        ("file", {"path": "proj/../secret.txt"}, 404, "no file"),
        ("file", {"path": "proj/../secret.txt", "revision": "v1"}, 404, "no such file"),
        ("file", {"path": "proj/src/main.c", "branch": "stable", "revision": "v1"}, 400, "not both"),
        ("list", {"path": "proj/src/main.c"}, 404, "is a file"),
        ("search", {"q": "limit", "limit": 1001}, 400, "limit"),
        ("search", {"q": "limit", "sort": "size"}, 400, "unknown sort order 'size'"),
        ("definitions", {"path": "proj/src/main.c", "line": 2, "column": 5, "revision": "v1"}, 400, "revision"),
        ("lines", {"path": "proj/src/main.c", "q": "defs:(a"}, 400, "("),
        ("graph", {"path": "proj/loop.ll", "function": "cuont"}, 404, "cuont"),
        ("history", {"path": "other"}, 404, "no history"),
        ("history", {"path": "proj", "cursor": "--all.0"}, 400, "cursor"),
        ("blame", {"path": "proj/src/main.c", "revision": "--help"}, 404, "no revision"),
    ],
)
def test_errors_name_their_cause(get, name, parameters, status, said):
    assert said in get(name, status, **parameters)["error"]
