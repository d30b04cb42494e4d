"""Searches that are whole or fail. By itself, OpenSearch answers with whatever the shards that replied have found."""

from collections.abc import Callable, Iterator
from typing import Any

from codeloupe.engine.opensearch.client import Client, Json, UnavailableError

# The default of `index.max_result_window`.
WINDOW = 10_000


def search(client: Client, index: str | None, request: Json) -> Json:
    """One try. Without `index` the request names a point in time."""
    limits = {"timeout": f"{max(1, round(client.options.timeout_s * 1000))}ms", "stored_fields": "_none_"}
    path = f"/{index}/_search" if index else "/_search"
    answer: Json = client.send("POST", path, request | limits, allow_partial_search_results="false")
    if answer["timed_out"]:
        raise client.timed_out()
    require_all_shards(answer)
    return answer


def require_all_shards(answer: Json) -> None:
    # A shard with no copy left is not always counted as `failed`.
    shards = answer["_shards"]
    if shards["failed"] or shards["successful"] < shards["total"]:
        raise UnavailableError(f"only {shards['successful']} of {shards['total']} shards answered")


def counting(query: Json) -> Json:
    return {"query": query, "size": 0, "track_total_hits": True}


def total_of(answer: Json) -> int:
    return int(answer["hits"]["total"]["value"])


def serials_of(query: Json, send: Callable[[Json], Json]) -> Iterator[int]:
    """Of all the documents that fit `query`, rising."""
    request: dict[str, Any] = {"query": query, "size": WINDOW, "sort": ["serial"], "track_total_hits": False}
    while True:
        hits = send(request)["hits"]["hits"]
        yield from (hit["sort"][0] for hit in hits)
        if len(hits) < WINDOW:
            return
        request["search_after"] = hits[-1]["sort"]
