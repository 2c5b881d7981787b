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
    site.kubectl("rollout", "status", "statefulset/db-rs0", timeout=600)


def ignore_dns(site):
    """Makes the probe ask only the server, as the usual charts' probes do."""
    server = site.get("statefulset", "db-rs0")["spec"]["template"]["spec"]["containers"][0]
    probe = server["readinessProbe"]["exec"]
    probe["command"] = ["bash", "-c", ': >/run/operatorless/found; exec "$@"', "probe", *probe["command"]]
    site.patch("statefulset", "db-rs0", {"spec": {"template": {"spec": {"containers": [server]}}}})


def measure(site, restart, figures):
    term = site.term()
    with site.tallied_writer() as tally:
        figures["s"].append(timed(lambda: restart(site)))
    figures["elections"].append(site.term() - term)
    figures["stall"].append(tally["longest_stall"])
    figures["resent"].append(tally["resent"])
    for fate in ("failed", "lost"):
        figures[fate].append(len(tally[fate]))


def rollout():
    results = defaultdict(lambda: defaultdict(list))
    with (
        new_site() as own,
        new_site(replsets=[replset(quiesce_period=15)]) as patient,
        new_site(replsets=[replset(quiesce_period=15)]) as hasty,
    ):
        for site in (own, patient, hasty):
            site.run()
        ignore_dns(hasty)
        for site in (patient, hasty):
            site.patch("statefulset", "db-rs0", {"spec": {"updateStrategy": {"type": "RollingUpdate"}}})
        hasty.kubectl("rollout", "status", "statefulset/db-rs0", timeout=600)
        for number in range(ROUNDS):
            measure(own, ours, results["deploy"])
            if number % (ROUNDS // STOCK_ROUNDS + 1) == 0:
                measure(patient, stock, results["stock, with our probe"])
                measure(hasty, stock, results["stock, with a probe that ignores DNS"])
    for name, figures in results.items():
        show(f"Rollout: {name}", figures["s"], beside=None if name == "deploy" else ("deploy", results["deploy"]["s"]))
        show("    elections", figures["elections"], "")
        show("    longest write stall", figures["stall"])
        show("    resent writes", figures["resent"], "")
        show("    failed writes", figures["failed"], "")
        show("    lost writes", figures["lost"], "")
