"""Watches claims, volumes and pods, and has `Storage` reconcile what changed."""

import logging
import sys
import threading
import time
from collections.abc import Callable

from lab.api import Api, ApiError, Object
from lab.storage import Storage, claims_of

Job = tuple[Callable[..., None], tuple[str, ...]]


class Jobs:
    """Different jobs run side by side. One that is asked for while it runs, runs once more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wanted: set[Job] = set()
        self._running: set[Job] = set()

    def request(self, function: Callable[..., None], *arguments: str) -> None:
        job = (function, arguments)
        with self._lock:
            self._wanted.add(job)
            if job not in self._running:
                self._running.add(job)
                threading.Thread(target=self._work, args=(job,), daemon=True).start()

    def _work(self, job: Job) -> None:
        function, arguments = job
        delay = 0.05
        while self._take(job):
            try:
                function(*arguments)
            except Exception:  # One bad claim must not end the lab.
                logging.exception("will retry %s", "/".join(arguments))
                time.sleep(delay)
                delay = min(delay * 2, 10)
                self.request(function, *arguments)

    def _take(self, job: Job) -> bool:
        with self._lock:
            wanted = job in self._wanted
            (self._wanted if wanted else self._running).remove(job)
            return wanted


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    api, jobs = Api(*sys.argv[1:]), Jobs()
    storage = Storage(api)
    # Pods change often, and matter only to a claim that is being resized.
    resizing: set[tuple[str, str]] = set()

    def on_claim(claim: Object) -> None:
        key = (claim["metadata"]["namespace"], claim["metadata"]["name"])
        if claim["status"].get("allocatedResourceStatuses"):
            resizing.add(key)
        else:
            resizing.discard(key)
        jobs.request(storage.reconcile_claim, *key)

    def on_volume(volume: Object) -> None:
        jobs.request(storage.reconcile_volume, volume["metadata"]["name"])

    def on_pod(pod: Object) -> None:
        for name in claims_of(pod):
            if (key := (pod["metadata"]["namespace"], name)) in resizing:
                jobs.request(storage.reconcile_claim, *key)

    storage.create_classes()
    for resource, handle in (("persistentvolumes", on_volume), ("pods", on_pod)):
        threading.Thread(target=_follow, args=(api, resource, handle), daemon=True).start()
    _follow(api, "persistentvolumeclaims", on_claim)


def _follow(api: Api, resource: str, handle: Callable[[Object], None]) -> None:
    version = ""
    while True:
        try:
            # Resuming from the last version also brings the deletions between two watches.
            for changed in api.watch(f"/api/v1/{resource}", version):
                version = changed["metadata"]["resourceVersion"]
                handle(changed)
        except (ApiError, ValueError) as error:
            logging.warning("watching %s afresh: %s", resource, error)
            version = ""
            time.sleep(0.1)


if __name__ == "__main__":
    main()
