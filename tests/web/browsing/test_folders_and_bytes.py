import os
import re
from email.utils import formatdate

import pytest
from starlette.testclient import TestClient

from codeloupe import Index
from codeloupe.web.app import create_app
from sources.repos import Repo, needs_git
from trees import write_tree
from web.browsing.pages import FILES, MAIN, PNG, lines_of, links_of, parsed, row_of

SECRET = "not for the web"
NOON = 1_625_140_800
BIG = b"text\n" * 4000


def client_on(index):
    return TestClient(create_app(index), base_url="http://localhost", follow_redirects=False)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("bytes")
    write_tree(root, {"secret.txt": SECRET, "outside/blob.bin": "\0" + SECRET})
    more = {"big.txt": BIG, "latin.txt": b"caf\xe9\n", "app.js": "run()", "cafe\u0301/a.txt": "a"}
    more |= {"swap.bin": b"\0", "swap/blob.bin": b"\0", "gone.bin": b"\0"}
    project = write_tree(root / "proj", {name: FILES[name] for name in FILES if name != "huge.h"} | more)
    for name, target in {"in": "src/main.c", "out": "../secret.txt", "folder": str(root / "outside")}.items():
        (project / name).symlink_to(target)
    (project / "pipes").mkdir()
    os.mkfifo(project / "pipes/pipe")
    os.utime(project / "src/main.c", (NOON, NOON))
    Index(root / "index").update(project, max_file_bytes=10_000, workers=0)
    return root


@pytest.fixture(scope="module")
def client(root):
    return client_on(root / "index")


def listing(client, address):
    """Each row's cells by their headings."""
    [table] = parsed(client.get(address)).all("table", id="dirlist")
    headings = [cell.text for cell in table.all("th")]
    rows = (dict(zip(headings, (cell.text for cell in row.all("td")), strict=True)) for row in table.all("tr")[1:])
    return {row["Name"]: row for row in rows}


def test_listing(client):
    rows = listing(client, "/xref/proj/src/")
    assert list(rows) == ["..", "main.c", "shapes.py", "util.c", "util.h"]
    assert [rows["main.c"][heading] for heading in ("Size", "#Lines")] == [str(len(MAIN.encode())), "266"]
    assert re.fullmatch("0[12]-Jul-2021", rows["main.c"]["Date"])
    assert rows["util.c"]["Date"] == "Today"
    top = listing(client, "/xref/proj/")
    assert top["src/"]["#Lines"] == str(sum(text.count("\n") for name, text in FILES.items() if name[:4] == "src/"))
    assert "deep/er/est/" in top
    assert list(listing(client, "/xref/")) == ["proj/"]
    assert "a.txt" in listing(client, "/xref/proj/caf\u00e9/")


@pytest.mark.parametrize(
    ("sort", "names"),
    [
        ("-size", "main.c shapes.py util.c util.h"),
        ("lines", "util.h util.c shapes.py main.c"),
        ("-name", "util.h util.c shapes.py main.c"),
        ("nonsense", "main.c shapes.py util.c util.h"),
    ],
)
def test_columns_sort(client, sort, names):
    assert list(listing(client, f"/xref/proj/src/?sort={sort}"))[1:] == names.split()


def test_what_was_left_out_says_why(client):
    assert "pipe Not indexed: a named pipe" in listing(client, "/xref/proj/pipes/")
    response = client.get("/xref/proj/pipes/pipe")
    assert (response.status_code, "a named pipe" in response.text) == (404, True)
    assert any(name.startswith("big.txt found by path only") for name in listing(client, "/xref/proj/"))
    assert "larger than the limit of 10.0 kB" in client.get("/xref/proj/big.txt").text


def test_readme_is_tame(client):
    [article] = parsed(client.get("/xref/proj/")).all("article")
    assert {element.tag for element in article.all()} == set("h1 p a img table thead tbody tr th td".split())  # noqa: SIM905
    assert {link.text: link.attributes["href"] for link in article.all("a")} == {
        "main": "/xref/proj/src/main.c#4",
        "out": "https://example.org/",
        "up": "/xref/proj/etc",
        "top": f"#{article.all('h1')[0].attributes['id']}",
    }
    assert [image.attributes["src"] for image in article.all("img")] == ["/raw/proj/picture.png?as=picture"]
    assert not [element for element in article.all() if "style" in element.attributes]


@pytest.mark.parametrize(
    ("address", "location"),
    [
        ("/xref", "/xref/"),
        ("/xref/proj", "/xref/proj/"),
        ("/source/xref/proj/src?sort=size", "/source/xref/proj/src/?sort=size"),
        ("/xref/proj/src/main.c/", "/xref/proj/src/main.c"),
        ("/raw/proj/src", "/xref/proj/src/"),
        ("/download/proj/", "/xref/proj/"),
    ],
)
def test_redirects(client, address, location):
    assert client.get(address).headers["location"] == location


@pytest.mark.parametrize(
    ("name", "inline", "attached"),
    [
        ("page.html", "text/plain; charset=utf-8", "text/html"),
        ("picture.svg", "text/plain; charset=utf-8", "image/svg+xml"),
        ("picture.png", "image/png", "image/png"),
        ("blob.bin", "application/octet-stream", "application/octet-stream"),
        ("app.js", "text/plain; charset=utf-8", "application/octet-stream"),
        ("latin.txt", "text/plain; charset=windows-1252", "text/plain"),
        ("big.txt", "text/plain; charset=utf-8", "text/plain"),
        ("empty.txt", "text/plain; charset=utf-8", "text/plain"),
    ],
)
def test_original_bytes(root, client, name, inline, attached):
    for route, media_type in (("raw", inline), ("download", attached)):
        response = client.get(f"/{route}/proj/{name}")
        assert response.content == (root / "proj" / name).read_bytes()
        assert response.headers["content-type"] == media_type
        assert response.headers["content-security-policy"].startswith("sandbox;")
        assert response.headers["x-content-type-options"] == "nosniff"
    assert response.headers["content-disposition"] == f'attachment; filename="{name}"'


def test_not_modified(client):
    headers = client.get("/raw/proj/src/main.c").headers
    assert headers["last-modified"] == "Thu, 01 Jul 2021 12:00:00 GMT"
    for given, status in (
        ({"if-modified-since": headers["last-modified"]}, 304),
        ({"if-modified-since": formatdate(NOON - 1, usegmt=True)}, 200),
        ({"if-modified-since": "yesterday"}, 200),
        ({"if-none-match": headers["etag"]}, 304),
        ({"if-none-match": '"other"', "if-modified-since": headers["last-modified"]}, 200),
    ):
        assert client.get("/raw/proj/src/main.c", headers=given).status_code == status


def test_links_are_shown_and_never_followed(client):
    assert 'href="/xref/proj/src/main.c"' in client.get("/xref/proj/in").text
    assert "not in this project" in client.get("/xref/proj/out").text
    assert client.get("/raw/proj/out").text == "../secret.txt"


@pytest.mark.parametrize("route", ["xref", "raw", "download", "excerpt"])
@pytest.mark.parametrize(
    "path", ["proj/%2e%2e/secret.txt", "proj/..%2fsecret.txt", "%2e%2e/secret.txt", "proj/folder/blob.bin", "proj/%00"]
)
def test_no_path_leaves_the_project(client, route, path):
    assert client.get(f"/{route}/{path}").status_code == 404


def test_nor_does_a_link_made_after_indexing(root, client):
    for name, target in (("swap.bin", "secret.txt"), ("swap", "outside")):
        (root / "proj" / name).rename(root / f"old-{name}")
        (root / "proj" / name).symlink_to(root / target)
    for path in ("swap.bin", "swap/blob.bin"):
        response = client.get(f"/raw/proj/{path}")
        assert (response.status_code, SECRET in response.text) == (503, False)
    (root / "proj/gone.bin").unlink()
    assert client.get("/raw/proj/gone.bin").status_code == 404


@needs_git
def test_revisions_and_branches(tmp_path):
    repo = Repo(tmp_path / "proj")
    old = "int f(int a)\n{\n\treturn a + g();\n}\n"
    first = repo.commit({"a.c": old, "old/README.md": "# Old\n", "p.png": PNG, ".gitignore": "*.key\n"})
    repo.git("branch", "stable")
    last = repo.commit({"a.c": f"\n\n{old}", "old/README.md": None, "p.png": PNG + b"new", "a.key": SECRET})
    Index(tmp_path / "index").update(repo.path, branches=["stable"], workers=0)
    client = client_on(tmp_path / "index")

    for version in (f"r={first}", "branch=stable"):
        page = parsed(client.get(f"/xref/proj/a.c?{version}"))
        assert list(lines_of(page).values()) == old.splitlines()
        definition = client.get(links_of(row_of(page, 3))["a"]).headers["location"]
        assert (version in definition, definition[-2:]) == (True, "#1")
        assert client.get(f"/raw/proj/a.c?{version}").text == old
        assert client.get(f"/download/proj/p.png?{version}").content == PNG
        assert client.get(f"/xref/proj/old?{version}").headers["location"] == f"/xref/proj/old/?{version}"
        folder = client.get(f"/xref/proj/old/?{version}").text
        assert f'href="/xref/proj/old/README.md?{version}"' in folder
        assert ">Old</h1>" in folder
        assert client.get(f"/raw/proj/a.key?{version}").status_code == 404

    pinned = client.get(f"/xref/proj/a.c?r={last}").text
    assert f"<title>a.c (revision {last}) - " in pinned
    assert 'href="/def/proj/a.c?line=5&amp;column=9&amp;content=' in pinned
    assert "last-modified" not in client.get(f"/raw/proj/a.c?r={last}").headers
    for address in ("old/", "a.c?r=nothing", "a.c?r=--all", "a.c?branch=nothing", f"%2e%2e/a.c?r={last}"):
        assert client.get(f"/xref/proj/{address}").status_code == 404
