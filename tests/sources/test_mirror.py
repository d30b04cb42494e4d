import pytest

from codeloupe.errors import SourceError, UsageError
from codeloupe.sources.vcs.git.mirror import fetch
from codeloupe.sources.vcs.git.remote import Remote, is_url
from sources.repos import Repo, serving


@pytest.mark.parametrize(
    ("source", "url", "credentials"),
    [
        ("https://example.com/a/b.git", "https://example.com/a/b.git", ""),
        ("HTTPS://token@example.com:8443/b/", "https://example.com:8443/b/", "token"),
        ("https://me:p@ss/w=rd@example.com/b", "https://example.com/b", "me:p@ss/w=rd"),
        ("https://example.com/@team/b", "https://example.com/@team/b", ""),
        ("ssh://git:unused@example.com/b.git", "ssh://git@example.com/b.git", ""),
        ("git@example.com:b.git", "git@example.com:b.git", ""),
        ("file:///srv/b/.git", "file:///srv/b/.git", ""),
    ],
)
def test_credentials_are_split_off(source, url, credentials):
    remote = Remote.parse(source)
    assert is_url(source)
    assert (remote.url, remote.credentials, remote.name) == (url, credentials, "b")
    assert repr(remote) == f"Remote(url={url!r})"


@pytest.mark.parametrize(
    "source",
    [
        "ftp://me:secret@example.com/b",
        "https://me:12/secret@example.com/b",
        "https://example.com/b?token=secret",
        "https://me:secret%0a@example.com/b",
        "ssh://-secret/b",
    ],
)
def test_a_doubtful_url_is_refused_without_being_quoted(source):
    with pytest.raises(UsageError) as raised:
        Remote.parse(source)
    assert "secret" not in f"{raised.value} {raised.value.hint}"


@pytest.mark.parametrize("source", ["src", "C:\\src", "a:b", "./me@host:x", "-u@host:x"])
def test_folders_are_not_urls(source):
    assert not is_url(source)


def test_a_mirror_follows_its_remote_and_survives_failures(repo, tmp_path):
    folder = tmp_path / "mirror"
    mirror = Repo(folder, exists=True)
    with serving(repo, "me:s3cr/et $x") as server:
        with_password = Remote.parse(server.url.replace("//", "//me:s3cr%2Fet%20$x@"))
        fetch(with_password, str(folder))  # an empty repository
        first = repo.commit({"a": "a"})
        repo.git("branch", "topic")
        fetch(Remote(server.url), str(folder))
        assert mirror.git("rev-parse", "HEAD", "topic").split() == [first, first]

        repo.git("branch", "-m", "topic", "topic/renamed")
        repo.git("branch", "-m", "main", "trunk")
        repo.git("commit", "-q", "--amend", "-m", "Rewritten")
        for state, remote in [("down", with_password), ("up", Remote(server.url, "me:s3cr-wrong"))]:
            server.state = state
            with pytest.raises(SourceError, match=f"cannot fetch {server.url}") as raised:
                fetch(remote, str(folder))
            assert "s3cr" not in str(raised.value)
            assert mirror.git("rev-parse", "HEAD") == first

        fetch(Remote(server.url), str(folder))
    assert mirror.git("branch") == repo.git("branch")
    assert mirror.git("rev-parse", "HEAD") == repo.git("rev-parse", "HEAD")
    holders = [path for path in folder.rglob("*") if path.is_file() and b"s3cr" in path.read_bytes()]
    assert [path.stat().st_mode & 0o777 for path in holders] == [0o600]


def test_a_fetch_neither_prompts_nor_hangs(repo, tmp_path):
    with serving(repo, "me:secret") as server:
        with pytest.raises(SourceError, match="prompts disabled"):
            fetch(Remote(server.url), str(tmp_path / "mirror"))
        server.state = "hung"
        with pytest.raises(SourceError, match="no answer within"):
            fetch(Remote(server.url), str(tmp_path / "mirror"), timeout_s=0.2)
