"""Sends documents and deletions in bulk, in the background, and checks what became of each."""

import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from codeloupe.engine.opensearch.client import WRITE_PATIENCE_S, Client, UnavailableError

# Larger requests are no quicker, and a node holds each one in memory several times over.
_BATCH_BYTES = 4 << 20
_BATCH_ACTIONS = 5_000
# One is prepared while the cluster works on another. Their order does not matter, as no document ever changes.
_IN_FLIGHT = 2


class Bulk:
    def __init__(self, client: Client) -> None:
        self.most_bytes = client.options.max_request_mb << 20
        self._client = client
        self._batch: list[bytes] = []
        self._batch_bytes = 0
        self._sent: deque[Future[None]] = deque()
        self._senders = ThreadPoolExecutor(_IN_FLIGHT, "codeloupe-bulk")
        self._stop = threading.Event()

    def add(self, action: bytes) -> None:
        """Waits if the cluster is behind, and raises what went wrong with earlier actions."""
        is_full = self._batch_bytes + len(action) > min(_BATCH_BYTES, self.most_bytes)
        if is_full or len(self._batch) == _BATCH_ACTIONS:
            self._dispatch()
        self._batch.append(action)
        self._batch_bytes += len(action)

    def flush(self) -> None:
        """Returns once every action is on every live copy of its shard."""
        self._dispatch()
        while self._sent:
            self._sent.popleft().result()

    def close(self) -> None:
        """Drops what was not sent. A request that is under way may still arrive."""
        self._stop.set()
        self._senders.shutdown(wait=False, cancel_futures=True)

    def _dispatch(self) -> None:
        while self._sent and (len(self._sent) >= _IN_FLIGHT or self._sent[0].done()):
            self._sent.popleft().result()
        if self._batch:
            self._sent.append(self._senders.submit(self._deliver, self._batch))
            self._batch, self._batch_bytes = [], 0

    def _deliver(self, actions: list[bytes]) -> None:
        self._client.patiently(lambda: self._try(actions), WRITE_PATIENCE_S, self._stop)

    def _try(self, actions: list[bytes]) -> None:
        """Leaves in `actions` those that must be sent again."""
        answer = self._client.send(
            "POST",
            f"/{self._client.address.name}/_bulk",
            b"".join(actions),
            require_alias="true",  # Otherwise an index that was removed would be made anew, with guessed mappings.
            filter_path="items.*.status,items.*.error",
        )
        again, failure = [], None
        for action, item in zip(actions, answer["items"], strict=True):
            [outcome] = item.values()
            # 409 means that it arrived before. To delete what is not there has status 404, and no error.
            if "error" in outcome and outcome["status"] != 409:
                failure = self._client.failure(outcome["status"], outcome["error"])
                if not isinstance(failure, UnavailableError):
                    raise failure
                again.append(action)
        actions[:] = again
        if failure:
            raise failure
