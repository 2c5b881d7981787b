"""The collection and Percona's operator take turns at the same work, on the same mongod."""

import json
import secrets
import time
from collections import defaultdict

from benchmarks.idle import idle_use
from benchmarks.measuring import LONG_ROUNDS, new_site, say, show, timed
from integration import percona_operator
from integration.harness import replset
from integration.lookalikes import tell

# Until the DNS cache has forgotten the last piece of work.
_CALM_SECONDS, _IDLE_SECONDS = 30, 60
_VOLUME = {"storage": {"size": "3Gi"}}

NEEDS = "LAB_PERCONA_DIR, and a lab that was started with LAB_IMAGES_DIR"


def until(condition):
    deadline = time.monotonic() + 1200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


class Ours:
    name, secret = "deploy", None

    def __init__(self, site):
        self.site = site

    def create(self, sharded):
        self.site.rs0 = replset(**_VOLUME)
        self.site.variables |= {"config_server": {"size": 3, **_VOLUME}, "mongos": {"size": 2}} if sharded else {}
        self.site.run()

    def roll(self):
        """The pods that it makes quiesce for as long as MongoDB's default, which the operator leaves as it is."""
        self._change(annotations={"round": secrets.token_hex(4)}, quiesce_period=15)

    def scale(self):
        self._change(size=5)

    def grow(self):
        self._change(storage={"size": "4Gi"})

    def _change(self, **options):
        self.site.rs0 |= options
        self.site.run()

    def status(self):
        return self.site.mongo("rs0", {"replSetGetStatus": 1})


class Operator:
    name = "the operator"

    def __init__(self, site):
        self.site = site
        percona_operator.install_operator(site)

    def create(self, sharded):
        pods = {"affinity": {"antiAffinityTopologyKey": "none"}}  # Five members, on three nodes.
        self.secret = percona_operator.create_database(self.site, sharded, pods)
        percona_operator.await_operator(self.site)

    def roll(self):
        uids = self.site.uids()
        self._change("annotations", {"round": secrets.token_hex(4)})
        until(lambda: len(self.site.replaced_since(uids)) == 3)
        self._await_members(3)

    def scale(self):
        self._change("size", 5)
        self._await_members(5)

    def grow(self):
        self._change("volumeSpec/persistentVolumeClaim/resources/requests/storage", "4Gi")
        sizes = "jsonpath={..status.capacity.storage} {..volumeClaimTemplates[*].spec.resources.requests.storage}"
        until(lambda: self.site.kubectl("get", "pvc,statefulset", "-o", sizes).split() == ["4Gi"] * 6)

    def _change(self, path, value):
        patch = [{"op": "add", "path": f"/spec/replsets/0/{path}", "value": value}]
        self.site.kubectl("patch", "psmdb", "db", "--type=json", "-p", json.dumps(patch))

    def _await_members(self, count):
        until(lambda: len([pod for pod in self.site.ready() if pod.startswith("db-")]) == count)
        until(lambda: self._has_voters(self.status(), count))

    def _has_voters(self, status, count):
        return status["votingMembersCount"] == count and all(one["state"] in (1, 2) for one in status["members"])

    def status(self):
        host = f"db-rs0-0.db-rs0.{self.site.namespace}.svc.cluster.local:27017"
        return tell(self.site, host, {"replSetGetStatus": 1}, user="clusterAdmin")[0]


def beside_writer(contender, work, title, figures):
    term = contender.status()["term"]
    with contender.site.tallied_writer(secret=contender.secret) as tally:
        figures[title].append(timed(work))
    figures[f"{title}: elections"].append(contender.status()["term"] - term)
    figures[f"{title}: longest stall"].append(tally["longest_stall"])
    figures[f"{title}: failed or lost writes"].append(len(tally["failed"]) + len(tally["lost"]))


def one_round(kind, figures):
    with new_site() as site:
        contender = kind(site.create_namespace())
        figures["Three members ready"].append(timed(lambda: contender.create(sharded=False)))
        time.sleep(_CALM_SECONDS)
        names = ("Idle millicores beside mongod", "Idle megabytes beside mongod", "Idle millicores of mongod")
        for name, value in zip(names, idle_use(site, _IDLE_SECONDS), strict=True):
            figures[name].append(value)
        beside_writer(contender, contender.roll, "Rollout", figures)
        if kind is Ours:
            time.sleep(_CALM_SECONDS)
            beside_writer(contender, contender.roll, "Rollout, with equal quiesce periods", figures)
        time.sleep(_CALM_SECONDS)
        beside_writer(contender, contender.scale, "3 to 5 members", figures)
        beside_writer(contender, contender.grow, "Growth of five volumes", figures)
    with new_site() as site:
        contender = kind(site.create_namespace())
        figures["A sharded cluster ready"].append(timed(lambda: contender.create(sharded=True)))


def percona():
    if not percona_operator.is_brought("LAB_PERCONA_DIR"):
        say(f"Percona's operator is left out. It needs {NEEDS}.")
        return
    results = {Ours: defaultdict(list), Operator: defaultdict(list)}
    for _round in range(LONG_ROUNDS):
        for kind, figures in results.items():
            one_round(kind, figures)
            print(kind.name, dict(figures), flush=True)
    for title, ours in results[Ours].items():
        theirs = results[Operator][title.replace(", with equal quiesce periods", "")]
        show(f"{title}: {Operator.name}", theirs, "")
        show(f"{title}: {Ours.name}", ours, "", beside=(Operator.name, theirs) if min(theirs) else None)
