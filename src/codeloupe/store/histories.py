"""The history of an index's projects, which is read from their repositories when it is asked for."""

from codeloupe.history.project import ProjectHistory
from codeloupe.sources.vcs.repositories import Repositories
from codeloupe.store.projects import Project


def repositories_of(project: Project) -> Repositories:
    return Repositories(project.folder(), branches=project.branch_globs)


class Histories:
    """Keeps each project's `ProjectHistory`, and so its caches, for as long as the project's settings stay."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[object, ProjectHistory]] = {}

    def of(self, project: Project) -> ProjectHistory:
        settings = project.source, project.rules, project.branch_globs, project.encoding
        known = self._open.get(project.name)
        if known is None or known[0] != settings:
            repositories = repositories_of(project)
            self._open[project.name] = known = settings, ProjectHistory(repositories, encoding=project.encoding)
        return known[1]
