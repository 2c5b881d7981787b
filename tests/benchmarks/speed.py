"""Times a three-member cluster through its life, and prints the medians. It needs the lab."""

import contextlib
import io
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from integration.harness import Site, eventually, kubectl

ROUNDS = 3
figures = defaultdict(list)


@contextlib.contextmanager
def timed(name):
    started = time.monotonic()
    yield
    figures[f"{name}, s"].append(time.monotonic() - started)


@contextlib.contextmanager
def beside_writer(site, name):
    term = site.term()
    with site.writer() as tally, timed(name):
        yield
    figures[f"{name}, elections"].append(site.term() - term)
    figures[f"{name}, longest write stall, s"].append(tally["longest_stall"])


def one_round(site):
    with timed("First deploy"):
        site.run()
    with timed("Deploy with nothing to change"):
        site.run()
    with timed("A playbook with one ping"):
        site.play(tasks=[{"ping": {}}])

    site.rs0["storage"]["size"] = "2Gi"
    with timed("Growth"):
        site.run()

    site.rs0["quiesce_period"] = 15  # MongoDB's own, which the pods have from now on.
    with beside_writer(site, "Rollout"):
        site.run()

    site.patch("statefulset", "db-rs0", {"spec": {"updateStrategy": {"type": "RollingUpdate"}}})
    with beside_writer(site, "Stock RollingUpdate"):
        site.kubectl("rollout", "restart", "statefulset/db-rs0")
        site.kubectl("rollout", "status", "statefulset/db-rs0")


if __name__ == "__main__":
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            site = Site(Path(folder))
            try:
                one_round(site)
            finally:
                site.remove()
            eventually(lambda gone=site.namespace: gone not in kubectl("get", "namespaces"))
    for name, values in figures.items():
        print(f"{name:50} median {statistics.median(values):6.2f}   from {min(values):.2f} to {max(values):.2f}")
