"""Starts and stops the servers of pods, and reports on them as late as a kubelet does."""

import base64
from dataclasses import dataclass, field

import yaml

from simulation.api_server import is_terminating, sources_of, stamp
from simulation.controllers import CLAIMS, claim_of, mount
from simulation.replication import Disk, Mongod

BROKEN_HOOK = "exit 1"
_PROBE_SECONDS = 10


@dataclass(eq=False)
class Sandbox:
    """A pod on its node."""

    pod: dict
    disk: Disk | None  # A router has none.
    starts_at: float
    found_at: float  # By DNS.
    mounts: dict = field(default_factory=dict)
    server: Mongod | None = None
    stops_at: float | None = None
    exits: int = 0
    failed_probes: int = 2
    probe_at: float = 0
    reported: tuple = ()

    @property
    def name(self):
        return self.pod["metadata"]["name"]

    @property
    def is_broken(self):
        maps = (source["data"] for source in self.mounts.values() if source["kind"] == "ConfigMap")
        return any(text.strip() == BROKEN_HOOK for data in maps for text in data.values())


class Kubelet:
    def __init__(self, api, network):
        self.api, self.network, self.sandboxes, self.disks, self.dns_seconds = api, network, {}, {}, 0

    def tick(self, now, chance):
        for name, pod in list(self.api.all("pods").items()):
            if box := self.sandboxes.get(name) or self._admit(pod, now, chance):
                self._keep(box, pod, now, chance)
            elif is_terminating(pod):
                self.api.remove("pods", name)
        claims = {claim["metadata"]["uid"] for claim in self.api.all(CLAIMS).values()}
        self.disks = {uid: disk for uid, disk in self.disks.items() if uid in claims}

    def crash(self, box, until):
        if box.server:
            box.exits += 1
        self._end(box)
        box.starts_at = until

    def _end(self, box):
        if box.server:
            self.network.stop(box.server)
        box.server, box.failed_probes = None, 2

    def _admit(self, pod, now, chance):
        name, claim = pod["metadata"]["name"], claim_of(pod) and self.api.get(CLAIMS, claim_of(pod))
        if is_terminating(pod) or (claim_of(pod) and (not claim or is_terminating(claim))):
            return None
        disk = self.disks.setdefault(claim["metadata"]["uid"], Disk()) if claim else Disk()
        if claim:
            mount(self.api, claim)
        is_router = pod["spec"]["containers"][0]["name"] == "mongos"
        starts, found = now + chance.uniform(1, 4), now + chance.uniform(0, self.dns_seconds)
        self.sandboxes[name] = Sandbox(pod, None if is_router else disk, starts, found)
        self.api.patch("pods", name, {"spec": {"nodeName": "node"}})
        return self.sandboxes[name]

    def _keep(self, box, pod, now, chance):
        nudged = pod["metadata"].get("annotations") != box.pod["metadata"].get("annotations")
        box.pod = self.api.get("pods", box.name)
        if is_terminating(pod):
            if box.stops_at is None:
                box.stops_at = now + chance.uniform(1, 4)
                self.network.quiesce(box.server, now)
            elif now >= box.stops_at:
                self._end(box)
                del self.sandboxes[box.name]
                self.api.remove("pods", box.name)
            return
        if not box.mounts or nudged or chance.random() < 1 / 30:
            found = {key: self.api.get(*key) for key in sources_of(pod["spec"])}
            box.mounts = found if all(found.values()) else box.mounts
        if box.server is None and box.mounts and now >= box.starts_at:
            self._start(box, now)
        if box.server and (nudged or now >= box.probe_at):
            box.probe_at = now + _PROBE_SECONDS
            box.failed_probes = 0 if box.server.serves and now >= box.found_at else box.failed_probes + 1
        state = (box.server is not None, box.failed_probes < 2, box.exits)
        if state != box.reported and chance.random() < 0.8:
            box.reported = state
            self.api.put("pods", box.pod | {"status": self._status(box, now)})

    def _start(self, box, now):
        if box.is_broken:
            box.exits += 1
            box.starts_at = now + min(10 * 2 ** (box.exits - 2), 300)
            return
        keyfile = next(source for (plural, _name), source in box.mounts.items() if plural == "secrets")
        keys = yaml.load(base64.b64decode(keyfile["data"]["mongodb-key"]), yaml.CSafeLoader)
        box.server = Mongod(box.name, box.disk, [keys] if isinstance(keys, str) else keys, now, box.found_at)
        box.probe_at = now
        self.network.start(box.server)

    def _status(self, box, now):
        running, ready, exits = box.reported
        ended = {"terminated": {"exitCode": 1, "reason": "Error"}}
        waiting = {"waiting": {"reason": "CrashLoopBackOff" if exits else "ContainerCreating"}}
        state = {"running": {"startedAt": stamp(now)}} if running else ended if exits == 1 else waiting
        server = {"name": box.pod["spec"]["containers"][0]["name"], "state": state, "ready": ready}
        server |= {"restartCount": max(0, exits - (not running)), "lastState": ended if exits else {}}
        conditions = [{"type": "Ready", "status": str(ready)} | ({} if ready else {"reason": "ContainersNotReady"})]
        return {
            "phase": "Running" if running or exits else "Pending",
            "containerStatuses": [server],
            "conditions": conditions,
        }
