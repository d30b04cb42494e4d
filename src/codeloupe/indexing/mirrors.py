"""Projects whose source is a git URL. Each is a bare repository in the folder `mirrors` of the index."""

import os
import shutil
from contextlib import closing, suppress

from codeloupe.engine.permissions import follow_mark
from codeloupe.errors import SourceError
from codeloupe.sources.vcs.git.mirror import fetch, fetch_submodules
from codeloupe.sources.vcs.git.remote import Remote
from codeloupe.store.projects import Project
from codeloupe.store.terms import digest
from codeloupe.text.paths import path_bytes, shown_path


def mirror_folder(index_folder: str, name: str) -> str:
    """Where the project `name` is mirrored, escaped like a path."""
    return shown_path(os.path.join(os.path.realpath(index_folder), "mirrors", f"{digest(name)}.git"))


def fetch_project(project: Project, credentials: str = "") -> str | None:
    """Updates a project's mirror, and returns why that failed, if it did."""
    folder = project.root
    try:
        fetch(Remote(project.url, credentials), folder)
        with closing(project.open_repositories()) as repositories:
            [mount] = repositories.mounts(())
            tips = [mount.history.resolve(None), *(ref.commit for ref in repositories.branches(mount))]
            fetch_submodules(project.url, folder, list(filter(None, tips)), repositories.has_folder)
    except SourceError as error:
        return error.message
    finally:
        share_mirror(project)
    return None


def share_mirror(project: Project) -> None:
    """Gives its files the permissions of the index."""
    mirrors, name = os.path.split(project.root)
    follow_mark(os.path.dirname(mirrors), os.path.join("mirrors", name))


def remove_mirror(index_folder: str, name: str) -> None:
    """Moves it aside first: half of a mirror would be neither fetched into nor known for a repository."""
    folder = path_bytes(mirror_folder(index_folder, name))
    shutil.rmtree(folder + b".gone", ignore_errors=True)
    with suppress(FileNotFoundError):
        os.rename(folder, folder + b".gone")
    shutil.rmtree(folder + b".gone", ignore_errors=True)
