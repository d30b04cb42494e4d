"""A real OpenSearch for tests: `export CODELOUPE_TEST_CLUSTER=$(scripts/opensearch start)`."""

import json
import os
import urllib.request

import pytest

on_both_engines = pytest.mark.parametrize("engine_kind", ["embedded", "opensearch"])
on_a_cluster = pytest.mark.parametrize("engine_kind", ["opensearch"])

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def cluster_address():
    address = os.environ.get("CODELOUPE_TEST_CLUSTER")
    if not address:
        pytest.skip("no OpenSearch: export CODELOUPE_TEST_CLUSTER=$(scripts/opensearch start)")
    return address.rstrip("/")


def ask(method, url, body=None):
    """Talks to the cluster behind codeloupe's back."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"content-type": "application/json"}, method=method)
    with _DIRECT.open(request, timeout=60) as reply:
        return json.load(reply)


def documents_in(location):
    """With those that are hidden from readers."""
    ask("POST", f"{location}/_refresh")
    return ask("GET", f"{location}/_count")["count"]
