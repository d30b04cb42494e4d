"""Changes to the index that an admin has asked for. Any process adds them, and the one that indexes does them."""

import secrets
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from codeloupe.web.sharing import Shared

Action: TypeAlias = Literal["add", "reindex", "remove"]

MOST_JOBS = 1000
"""That may wait. As many that have ended are remembered."""


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str
    action: Action
    project: str
    folder: str
    is_done: bool = False
    error: str | None = None


class Jobs:
    def __init__(self) -> None:
        self._shared = Shared[dict[str, Job]]({})

    def get(self, job_id: str) -> Job | None:
        return self._shared.get().get(job_id)

    def waiting(self) -> list[Job]:
        """Oldest first. A job waits until it has ended, so one whose indexer dies is done by the next."""
        return [job for job in self._shared.get().values() if not job.is_done]

    def add(self, action: Action, project: str, folder: str) -> Job:
        job = Job(id=secrets.token_hex(16), action=action, project=project, folder=folder)
        self._put(job)
        return job

    def finish(self, job: Job, error: str | None) -> None:
        self._put(replace(job, is_done=True, error=error))

    def forget(self, job: Job) -> None:
        self._shared.change(lambda jobs: {key: each for key, each in jobs.items() if key != job.id})

    def _put(self, job: Job) -> None:
        def with_job(jobs: dict[str, Job]) -> dict[str, Job]:
            old = {each.id for each in [each for each in jobs.values() if each.is_done][:-MOST_JOBS]}
            return {key: each for key, each in {**jobs, job.id: job}.items() if key not in old}

        self._shared.change(with_job)
