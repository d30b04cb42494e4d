"""Adds, reindexes and removes projects. A call that takes long answers 202, with an address to poll, as OpenGrok's."""

import asyncio
import os
import time

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from codeloupe.errors import NotFoundError, UsageError
from codeloupe.text.decoding import decode
from codeloupe.text.paths import path_bytes
from codeloupe.web.jobs import MOST_JOBS, Action, Job, Jobs
from codeloupe.web.lanes import overloaded
from codeloupe.web.site import reader_of, site_of
from codeloupe.web.urls import urls_of

PATIENCE_S = 5.0
"""How long a call waits for its job before it answers 202."""
_POLL_S = 0.05

router = APIRouter()


@router.post("/projects")
async def add_project(request: Request) -> Response:
    name = decode(await request.body()).text.decode().strip()
    return await _run(request, "add", name, await run_in_threadpool(_folder_named, request, name))


@router.put("/projects/{project}/indexed")
async def reindex_project(request: Request, project: str) -> Response:
    return await _run(request, "reindex", project, await run_in_threadpool(_folder_of, request, project))


@router.delete("/projects/{project}")
async def remove_project(request: Request, project: str) -> Response:
    folder = await run_in_threadpool(_folder_of, request, project)
    if site_of(request).settings.project(project).source:
        raise HTTPException(409, f"the settings file would bring '{project}' back; take it out of there first")
    return await _run(request, "remove", project, folder)


@router.get("/status/{job_id}")
async def job_status(request: Request, job_id: str) -> Response:
    return _outcome(request, _job(request, job_id))


@router.delete("/status/{job_id}")
async def forget_job(request: Request, job_id: str) -> Response:
    if not (job := _job(request, job_id)).is_done:
        raise UsageError("that call has not ended yet")
    _jobs(request).forget(job)
    return Response()


def _folder_named(request: Request, name: str) -> str:
    if name in ("", ".", "..") or "/" in name or not name.isprintable():
        raise UsageError("the body must be the name of a folder in a source root")
    if name in reader_of(request).projects:
        return _folder_of(request, name)
    for root in _roots(request):
        if os.path.isdir(folder := os.path.join(root, name)):
            return _below_a_root(request, name, folder)
    raise NotFoundError(f"no source root has a folder named '{name}'")


def _folder_of(request: Request, name: str) -> str:
    return _below_a_root(request, name, os.fsdecode(path_bytes(reader_of(request).project(name).source)))


def _below_a_root(request: Request, name: str, folder: str) -> str:
    real = os.path.realpath(folder)
    if not any(real.startswith(os.path.join(root, "")) for root in _roots(request)):
        raise HTTPException(403, f"'{name}' does not lie below a source root; use `codeloupe index` or `forget` for it")
    return folder


def _roots(request: Request) -> list[str]:
    if not (roots := site_of(request).settings.source_roots):
        raise HTTPException(403, "this call works only below source_roots, and the settings file has none")
    return [os.path.realpath(root) for root in roots]


def _jobs(request: Request) -> Jobs:
    if (jobs := site_of(request).jobs) is None:
        raise HTTPException(409, "this server was started with --no-update; use `codeloupe index` or `forget`")
    return jobs


def _job(request: Request, job_id: str) -> Job:
    if (job := _jobs(request).get(job_id)) is None:
        raise NotFoundError("there is no such call, or it has been forgotten")
    return job


async def _run(request: Request, action: Action, project: str, folder: str) -> Response:
    jobs = _jobs(request)
    if len(jobs.waiting()) >= MOST_JOBS:
        raise overloaded(f"{MOST_JOBS:,} calls are already waiting for the indexer")
    job, give_up = jobs.add(action, project, folder), time.monotonic() + PATIENCE_S
    while not job.is_done and time.monotonic() < give_up:
        await asyncio.sleep(_POLL_S)
        job = _job(request, job.id)
    return _outcome(request, job)


def _outcome(request: Request, job: Job) -> Response:
    if not job.is_done:
        address = f"{request.url.scheme}://{request.url.netloc}{urls_of(request)('api/v1/status', job.id)}"
        return Response(status_code=202, headers={"Location": address})
    if job.error:
        raise HTTPException(409, job.error)
    return Response(status_code=201 if job.action == "add" else 204)
