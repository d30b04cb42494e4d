"""Three nodes, one replica and two indexers, with nodes and an indexer killed along the way.

Each child folder of TREE is a project. The nodes are started by `scripts/opensearch`, whose variables apply.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.cluster.answers import answer
from benchmarks.speed.processes import CODELOUPE, run
from benchmarks.speed.queries import Drawer
from benchmarks.speed.report import table
from codeloupe.errors import IncompleteError, NotFoundError
from codeloupe.store.handle import Handle

_SCRIPT = Path(__file__).parents[2] / "scripts" / "opensearch"
_OPTIONS = {"CODELOUPE_CLUSTER_SHARDS": "3", "CODELOUPE_CLUSTER_REPLICAS": "1"}
_SEARCHES_PER_PHASE = 60
_PATIENCE_S = 900


def nodes(*arguments):
    return subprocess.run([_SCRIPT, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def wait_until(condition):
    give_up = time.monotonic() + _PATIENCE_S
    while not condition():
        if time.monotonic() > give_up:
            sys.exit("the cluster did not get on")
        time.sleep(0.2)


class Cluster:
    def __init__(self, first):
        port = int(first.rpartition(":")[2])
        self._urls = {number: f"http://127.0.0.1:{port + number - 1}" for number in (1, 2, 3)}
        self._dead = set()
        self.location = "http://" + ",".join(url.removeprefix("http://") for url in self._urls.values()) + "/faults"

    def ask(self, path):
        url = next(url for number, url in self._urls.items() if number not in self._dead)
        with urllib.request.urlopen(url + path, timeout=_PATIENCE_S) as reply:
            return json.load(reply)

    def manager(self):
        return int(self.ask("/_cat/cluster_manager?format=json")[0]["node"].removeprefix("node"))

    def busiest(self):
        """The node that holds the most points in time, and so is being searched."""
        stats = self.ask("/_nodes/stats/indices/search")["nodes"].values()
        node = max(stats, key=lambda node: node["indices"]["search"]["point_in_time_current"])
        return int(node["name"].removeprefix("node"))

    def kill(self, number):
        self._dead.add(number)
        nodes("kill", number)

    def heal(self):
        for number in self._dead:
            nodes("revive", number)
        self._dead.clear()
        self.ask(f"/_cluster/health?wait_for_nodes=3&wait_for_status=green&timeout={_PATIENCE_S}s")


class Searcher(threading.Thread):
    """Searches all the time. An answer is right if it is the fresh index's, among the files that its commit has."""

    def __init__(self, location, expected):
        super().__init__(daemon=True)
        self.phase = "indexing"
        self.outcomes = Counter()
        self.files = 0
        self.done = threading.Event()
        self._handle, self._expected = Handle(location), expected

    def run(self):
        rng = random.Random(0)
        while not self.done.wait(0.05):
            phase, query = self.phase, rng.choice(list(self._expected))
            try:
                reader = self._handle.reader()
                found = answer(reader, query)
                held = {name: reader.manifest(name) for name in reader.projects}
                self.files = sum(map(len, held.values()))
                wanted = [each for each in self._expected[query] if each[1] in held.get(each[0], ())]
                self.outcomes[phase, "right" if found == wanted else "wrong"] += 1
            except NotFoundError:
                self.outcomes[phase, "wrong"] += bool(self.files)
            except IncompleteError:
                self.outcomes[phase, "incomplete"] += 1

    def go_through(self, phase, event):
        print(f"{time.strftime('%X')} {phase}, with {self.files:,} files in the index", file=sys.stderr)
        self.phase = phase
        event()
        enough = self.outcomes.total() + _SEARCHES_PER_PHASE
        wait_until(lambda: self.outcomes.total() >= enough or not self.is_alive())


def holds_a_lease(cluster, indexer):
    try:
        leases = cluster.ask("/faults.ledger/_doc/state")["_source"]["leases"].values()
    except OSError:
        return False
    return any(lease["holder"].startswith(f"process {indexer.pid} ") for lease in leases)


def disturb(cluster, tree, searcher, files, stack):
    """Gives whether all that was to be killed was at work, and all else ended well."""

    def start_indexer():
        command = [CODELOUPE, "index", "--index", cluster.location, "--projects", tree, "--workers", "1"]
        indexer = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        stack.callback(indexer.kill)
        return indexer

    first, second = start_indexer(), start_indexer()
    searcher.start()
    wait_until(lambda: searcher.files > files // 20 and all(holds_a_lease(cluster, each) for each in (first, second)))
    searcher.phase = "indexing, the manager node killed"
    cluster.kill(cluster.manager())
    then = searcher.files
    wait_until(lambda: searcher.files > then + files // 20 and holds_a_lease(cluster, first))
    was_at_work = searcher.files < files
    searcher.go_through("indexing, an indexer killed too", first.kill)
    ended_well = second.wait() == 0
    searcher.go_through("the node comes back", cluster.heal)
    searcher.go_through("indexed, a node killed", lambda: cluster.kill(cluster.busiest()))
    return was_at_work and ended_well and searcher.is_alive()


def manifests(reader):
    return {
        name: {path: row._replace(stamp="") for path, row in reader.manifest(name).items()} for name in reader.projects
    }


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.cluster.faults", description=__doc__)
    parser.add_argument("tree", metavar="TREE", type=Path, help="large enough to take half a minute to index")
    tree = parser.parse_args().tree.resolve()
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        os.chmod(scratch, 0o755)  # The nodes may run as another user.
        own = {"OPENSEARCH_STATE": f"{scratch}/nodes", "XDG_DATA_HOME": f"{scratch}/data"}
        os.environ.update(_OPTIONS | own)
        run([CODELOUPE, "index", "--index", f"{scratch}/fresh", "--projects", tree], env=os.environ)
        fresh = Handle(f"{scratch}/fresh").reader()
        queries = [case.query for case in Drawer(tree, "0").cases(2) if case.kind != "regex, no literal"]
        expected = {query: answer(fresh, query) for query in queries}
        files = sum(len(fresh.manifest(name)) for name in fresh.projects)

        stack.callback(nodes, "stop")
        cluster = Cluster(nodes("start", 3))
        searcher = Searcher(cluster.location, expected)
        went_as_planned = disturb(cluster, tree, searcher, files, stack)
        searcher.done.set()
        searcher.join()

        final = Handle(cluster.location).reader()
        counted = cluster.ask("/faults.ledger/_doc/state")["_source"]["documents"]
        checks = {
            "The kills fell during indexing, and the other indexer finished the work": went_as_planned,
            "No wrong answer": not any(count for (_, kind), count in searcher.outcomes.items() if kind == "wrong"),
            f"The same {files:,} files as a fresh embedded index": manifests(final) == manifests(fresh),
            f"The same answers to {len(queries)} queries": all(answer(final, q) == expected[q] for q in queries),
            "`codeloupe check` passes": not subprocess.run(
                [CODELOUPE, "check", "--index", cluster.location]
            ).returncode,
            "No document is left over": cluster.ask("/faults/_count")["count"] == counted,
        }
    kinds, phases = ("right", "incomplete", "wrong"), dict.fromkeys(phase for phase, _ in searcher.outcomes)
    table("Searches", ["", *kinds], [[phase, *(searcher.outcomes[phase, kind] for kind in kinds)] for phase in phases])
    table("At the end", ["", "Holds"], [[name, "yes" if holds else "NO"] for name, holds in checks.items()])
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
