"""Restarts of three members beside a writer: ours, and a stock RollingUpdate of the same StatefulSet."""

import secrets
from collections import defaultdict

from benchmarks.measuring import new_site, show, timed
from integration.harness import replset

ROUNDS, STOCK_ROUNDS = 5, 3


def ours(site):
    site.rs0["annotations"] = {"round": secrets.token_hex(4)}
    site.run()


def stock(site):
    site.kubectl("rollout", "restart", "statefulset/db-rs0")
    site.kubectl("rollout", "status", "statefulset/db-rs0")


def measure(site, restart, figures):
    term = site.term()
    with site.writer() as tally:
        figures["s"].append(timed(lambda: restart(site)))
    figures["elections"].append(site.term() - term)
    figures["stall"].append(tally["longest_stall"])


def rollout():
    results = defaultdict(lambda: defaultdict(list))
    with new_site() as own, new_site() as quick, new_site(replsets=[replset(quiesce_period=15)]) as usual:
        for site in (own, quick, usual):
            site.run()
        for site in (quick, usual):
            site.patch("statefulset", "db-rs0", {"spec": {"updateStrategy": {"type": "RollingUpdate"}}})
        for number in range(ROUNDS):
            measure(own, ours, results["deploy"])
            if number % (ROUNDS // STOCK_ROUNDS + 1) == 0:
                measure(usual, stock, results["stock, MongoDB's 15 s quiesce"])
                measure(quick, stock, results["stock, our 2 s quiesce"])
    for name, figures in results.items():
        show(f"Rollout: {name}", figures["s"], beside=None if name == "deploy" else ("deploy", results["deploy"]["s"]))
        show("    elections", figures["elections"], "")
        show("    longest write stall", figures["stall"])
