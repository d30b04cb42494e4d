"""At each limit an answer, and past it a refusal that names it; both under a cap on memory and processor time."""

import resource

import pytest

from codeloupe import Index
from faults.harness import sources
from trees import run_command, write_tree


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    files = {**sources(20), "run.txt": "a" * 30_000 + "\n" + "a " * 3000, "a.ll": "define void @f() {\nret void\n}"}
    Index(root / "index").update(write_tree(root / "proj", files), workers=0)
    return root / "index"


def words(count, form="w{}"):
    return " OR ".join(map(form.format, range(count)))


@pytest.mark.parametrize(
    ("within", "past", "cause"),
    [
        (f'text:"{"a" * 19_990}"', f'text:"{"a" * 20_000}"', "20,000"),
        ('"' + "a " * 999 + '"', "a " * 60_000, "20,000"),
        ("(a " * 50 + ")" * 50, "(a " * 51 + ")" * 51, "50"),
        (words(1000), words(1001), "1,000"),
        (words(1000, "*w{}*"), words(1001, "*w{}*"), "1,000"),
        (words(1000, "name{}~2"), words(1001, "name{}~2"), "1,000"),
        ('"a a a b"~10000', '"a b"~10001', "10,000"),
        ("re:/(a{1,100}){1,10}b/", "re:/a{1001}/", "1000"),
        (r"re:/\w{200}x/", r"re:/\w{900}/", "too big"),
        ("re:/" + "(" * 49 + "a*" + ")*" * 49 + "b/", "re:/" + "(" * 51 + "a" + ")" * 51 + "/", "50"),
        ("*a" * 500 + "b", "*a" * 10_001, "20,000"),
        ('ir:"' + "add(" * 15 + "_" + ")" * 15 + '"', 'ir:"' + "add(" * 17 + "_" + ")" * 17 + '"', "16"),
    ],
    ids=lambda text: text[:12],
)
def test_a_query_at_a_limit_and_past_it(index, within, past, cause):
    answered, refused = (run_command(index, "search", "--", query, preexec_fn=capped) for query in (within, past))
    assert answered.returncode in (0, 1), answered.stderr
    assert (refused.returncode, refused.stdout, cause in refused.stderr) == (2, "", True), refused.stderr
    assert len(refused.stderr.splitlines()) <= 2
    assert len(refused.stderr) < 500
