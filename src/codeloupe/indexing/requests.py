"""Which projects an update is about: from `SRC` arguments and options to projects, named and checked."""

import codecs
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from codeloupe.errors import SourceError, UsageError
from codeloupe.indexing.mirrors import mirror_folder
from codeloupe.indexing.slots import PROJECT_SLOT_BITS, new_slots
from codeloupe.settings import Settings
from codeloupe.sources.folder import VERSION_CONTROL_FOLDERS
from codeloupe.sources.vcs.git.remote import Remote, is_url
from codeloupe.store.projects import Project
from codeloupe.text.paths import path_bytes, path_text


@dataclass(frozen=True, kw_only=True)
class Request:
    """An option that is `None` is taken from `settings`, or else stays as each project remembers it."""

    sources: Sequence[str] = field(default=(), repr=False)
    """A URL among them may hold credentials."""
    children_are_projects: bool = False
    encoding: str | None = None
    excludes: Sequence[str] | None = None
    max_file_bytes: int | None = None
    branches: Sequence[str] | None = None
    settings: Settings = field(default_factory=Settings)
    """With no `sources`, the projects that they declare are updated too."""

    def credentials(self, url: str) -> str:
        sources = [*self.sources, *_declared(self.settings).values()]
        remotes = (named[1] for given in sources if (named := _named_remote(given)))
        return next((remote.credentials for remote in remotes if remote.url == url), "")


def requested_projects(request: Request, known: Mapping[str, Project], index_folder: str) -> list[Project]:
    declared = {} if request.sources else _declared(request.settings)
    if not request.sources and not known and not declared:
        raise UsageError("there is nothing to index yet", hint="Name a folder: `codeloupe index FOLDER`.")
    sources = {} if request.sources else {name: project.url or project.source for name, project in known.items()}
    for name, given in declared.items():
        # A known folder that is missing may just be unmounted, and must not keep the other projects from an update.
        if name not in known or os.path.exists(given) or is_url(given):
            sources.update(_named_sources(f"{name}={given}", False, {}, index_folder))
    for given in request.sources:
        for name, source in _named_sources(given, request.children_are_projects, known, index_folder):
            if sources.setdefault(name, source) != source:
                raise _clash(name, sources[name])
    slots = new_slots({name: project.slot for name, project in known.items()}, sources, PROJECT_SLOT_BITS)
    return [
        _with_options(_with_source(known.get(name, Project(name, source, slots[name])), source, index_folder), request)
        for name, source in sorted(sources.items())
    ]


def _declared(settings: Settings) -> dict[str, str]:
    return {name: project.source for name, project in settings.projects.items() if project.source}


def _named_sources(
    given: str, children: bool, known: Mapping[str, Project], index_folder: str
) -> Iterator[tuple[str, str]]:
    if named := _named_remote(given):
        if children:
            raise UsageError(f"--projects takes folders, and {named[1].url} is a git URL")
        yield _mirror_name(*named, known), named[1].url
        return
    name, equals, folder = given.partition("=")
    if not equals or "/" in name or os.path.exists(given):
        name, folder = "", given
    folder = os.path.abspath(os.path.expanduser(folder))
    if not os.path.isdir(folder):
        problem = "is not a folder" if os.path.exists(folder) else "does not exist"
        raise SourceError(f"{_shown(folder)} {problem}", hint="Give the folder that holds the source.")
    if children and name:
        raise UsageError(f"'{name}=' names one project, but --projects makes one of each child folder")
    for each in _children(folder, index_folder) if children else [folder]:
        if os.path.realpath(each) == os.path.realpath(index_folder):
            raise UsageError(f"{_shown(each)} is the index itself", hint="Choose another folder with --index.")
        source = _shown(os.path.realpath(each))
        own_name = _shown(os.path.basename(each)) or "root"
        names = [project.name for project in known.values() if project.source == source]
        chosen = _shown(name) or (own_name if own_name in names or not names else names[0])
        if chosen in (".", ".."):
            raise UsageError(f"'{chosen}' cannot name a project")
        before = known[chosen].source if chosen in known else source
        has_moved = bool(name) and not os.path.isdir(path_bytes(before))
        if before != source and not has_moved:
            raise _clash(chosen, known[chosen].url or before)
        yield chosen, source


def _named_remote(given: str) -> tuple[str, Remote] | None:
    """Reads `URL` or `NAME=URL`."""
    name, _, url = ("", "", given) if is_url(given) else given.partition("=")
    return (name, Remote.parse(url)) if is_url(url) and not os.path.exists(given) else None


def _mirror_name(name: str, remote: Remote, known: Mapping[str, Project]) -> str:
    names = [project.name for project in known.values() if project.url == remote.url]
    chosen = _shown(name) or (names[0] if names else _shown(remote.name))
    if chosen in ("", ".", "..") or "/" in chosen:
        raise UsageError(f"'{chosen}' cannot name a project", hint="Choose a name with NAME=URL.")
    # A mirror moves to another URL if it is named outright, or if its first one never worked.
    before = known.get(chosen)
    if before and before.url != remote.url and not (before.url and (name or before.updated_at is None)):
        raise _clash(chosen, before.url or before.source)
    return chosen


def _with_source(project: Project, source: str, index_folder: str) -> Project:
    if is_url(source):
        return project._replace(source=mirror_folder(index_folder, project.name), url=source)
    return project._replace(source=source, url="", fetch_error=None)


def _children(folder: str, index_folder: str) -> list[str]:
    try:
        names = sorted(set(os.listdir(folder)) - VERSION_CONTROL_FOLDERS)
    except OSError as error:
        raise SourceError(f"cannot read the folder {_shown(folder)}: {error.strerror}") from None
    children = [os.path.join(folder, name) for name in names]
    own = os.path.realpath(index_folder)
    children = [child for child in children if os.path.isdir(child) and os.path.realpath(child) != own]
    if not children:
        raise UsageError(f"{_shown(folder)} has no child folders", hint="Leave out --projects to make it one project.")
    return children


def _with_settings(request: Request, name: str) -> Request:
    own, common = request.settings.project(name), request.settings.excludes
    excludes = own.excludes if request.excludes is None else request.excludes
    return Request(
        encoding=own.encoding if request.encoding is None else request.encoding,
        excludes=excludes if common is None else [*common, *(excludes or ())],
        max_file_bytes=own.max_file_size if request.max_file_bytes is None else request.max_file_bytes,
        branches=own.branches if request.branches is None else request.branches,
    )


def _with_options(project: Project, request: Request) -> Project:
    is_restricted = request.settings.allowed(project.name, was_restricted=project.is_restricted) is not None
    project, request = project._replace(is_restricted=is_restricted), _with_settings(request, project.name)
    if request.encoding is not None:
        project = project._replace(encoding=_encoding(request.encoding))
    if request.excludes is not None:
        project = project._replace(excludes=tuple(filter(None, request.excludes)))
    if request.branches is not None:
        project = project._replace(branch_globs=tuple(filter(None, request.branches)))
    if request.max_file_bytes is not None:
        if request.max_file_bytes < 1:
            raise UsageError("the limit on a file's size must be at least one byte")
        project = project._replace(max_file_bytes=request.max_file_bytes)
    return project


def _encoding(name: str) -> str:
    try:
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        raise UsageError(f"unknown encoding '{name}'", hint="Try shift_jis, gb18030, koi8-r or iso-8859-2.") from None
    return codecs.lookup(name).name


def _clash(name: str, source: str) -> UsageError:
    return UsageError(f"the project name '{name}' is taken by {source}", hint="Choose another with NAME=FOLDER.")


def _shown(path: str) -> str:
    return path_text(os.fsencode(path))
