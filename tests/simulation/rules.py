"""The safety rules. They are checked against the models' truth, at every write and at every second."""

import base64
import re
from datetime import datetime

from simulation.api_server import is_terminating, sources_of
from simulation.commands import CONFIG_SERVER, accepts, documents
from simulation.controllers import CLAIMS, claim_of, has_lost_owner
from simulation.replication import State, acknowledges, elects, pod_of, voters, writers
from simulation.scheduler import EPOCH

# A run acts on what it saw up to 15 s ago, tries a write again for 2 s, and the request may take 3 s to arrive.
OLDEST_LOOK = 20
NEIGHBOUR = "db-2"


class Violation(BaseException):
    """No Exception, which the product would catch and report."""


def require(condition, rule):
    if not condition:
        raise Violation(rule)


class Rules:
    def __init__(self, world):
        self.world, self.initiated, self._excused_until = world, set(), {}
        self.run = None  # The one whose request is being carried out.

    def before_any_write(self, what):
        require(not self.run.check, f"check mode writes nothing: {what}")
        self.run.writes += 1

    def before_locked_write(self, what):
        self.before_any_write(what)
        lease = self.world.api.get("leases", "db-mongodb-lock")
        holder = lease["spec"]["holderIdentity"] if lease else ""
        require(holder.startswith(f"process {self.run.process.number} "), f"only the lock's holder writes: {what}")

    def before_api_write(self, request, live, item):
        metadata = (live or item)["metadata"]
        if request.plural == "leases" and live and item:
            self._check_takeover(live["spec"], item["spec"])
        if request.plural in ("leases", "events") or metadata["name"] == "db-mongodb-history":
            return self.before_any_write(request)
        self.before_locked_write(request)
        require(NEIGHBOUR not in metadata["name"], f"only our own objects are touched: {request}")
        if request.plural == "statefulsets":
            self._check_statefulset(request, live, item)
        elif request.method == "DELETE" and not is_terminating(live):
            check = {"pods": self._check_restart, CLAIMS: self._check_wipe}.get(request.plural)
            check(live) if check else self._check_unused(request)
        return None

    def _check_takeover(self, held, wanted):
        """A run knows the API server's clock to a second."""
        age = EPOCH + self.world.now - datetime.fromisoformat(held["renewTime"]).timestamp()
        expired = age > held["leaseDurationSeconds"] - 1
        require(
            expired or held["holderIdentity"] == wanted["holderIdentity"], "the lock is taken only once it has expired"
        )

    def _check_unused(self, request):
        api = self.world.api
        specs = [
            pod["spec"] for pod in api.all("pods").values() if not (is_terminating(pod) or has_lost_owner(api, pod))
        ]
        specs += [
            one["spec"]["template"]["spec"] for one in api.all("statefulsets").values() if one["spec"]["replicas"]
        ]
        mounted = {source for spec in specs for source in sources_of(spec)}
        require((request.plural, request.name) not in mounted, f"pods can start without Ansible: {request}")

    def _check_statefulset(self, request, live, item):
        if item and item["spec"]["replicas"]:
            missing = [key for key in sources_of(item["spec"]["template"]["spec"]) if not self.world.api.get(*key)]
            require(not missing, f"pods can start without Ansible: {request} needs {missing}")
        if live is None or self.run.stops_cluster or (item is None and request.body["propagationPolicy"] == "Orphan"):
            return
        for ordinal in range(item["spec"]["replicas"] if item else 0, live["spec"]["replicas"]):
            pod = f"{request.name}-{ordinal}"
            for name in filter(self._is_needed, self.initiated):
                primary = self.world.network.primary(name)
                listed = primary and pod in map(pod_of, primary.disk.config["members"])
                require(not listed, f"a member leaves its set, and a shard its cluster, before its pod goes: {pod}")

    def _is_needed(self, name):
        """All but a shard that was never added, or has been drained."""
        home = self.world.network.acknowledged.get(CONFIG_SERVER)
        return home is None or name == CONFIG_SERVER or name in home.data.get("config.shards", {})

    def excuse(self, name, seconds):
        self._excused_until[name] = max(self._excused_until.get(name, 0), self.world.now + seconds)

    def _is_foreseeable(self, name):
        after_election = self.world.network.unrest.get(name, -OLDEST_LOOK) + OLDEST_LOOK
        return self.world.now > max(self._excused_until.get(name, 0), after_election)

    def _working(self, primary):
        """The members that vote, and those that confirm writes."""
        network = self.world.network
        there = [primary, *network.reached(primary, self.world.now)]
        there = [one for one in there if not one.stopping and not is_terminating(self.world.api.get("pods", one.pod))]
        current = [one for one in there if one.disk.last and (one.leads or one.pod not in network.lagging)]
        return {one.pod for one in there if one.own}, {one.pod for one in current}

    def _check_restart(self, pod):
        server = self.world.network.servers.get(name := pod["metadata"]["name"])
        if not (server and server.own) or self.run.stops_cluster:
            return
        primary = self.world.network.primary(set_name := server.disk.config["_id"])
        if not (primary and self._is_foreseeable(set_name)):
            return
        config, (voting, current) = primary.disk.config, self._working(primary)
        others = set(voters(config)) - {name}
        heirs = [one for one in config["members"] if one["priority"] and pod_of(one) != name]
        require(not (server is primary and heirs), f"the primary steps down before it restarts: {name}")
        for holds, pods, what in ((elects, voting, "election"), (acknowledges, current, "write")):
            if holds(config, pods) and holds(config, others):
                require(holds(config, pods - {name}), f"a restart keeps the {what} majority: {name}")
        if name in voters(config) and name in current:
            require(others <= voting, f"one voter at a time: {name} goes while {sorted(others - voting)} is away")

    def _check_wipe(self, claim):
        name, disks = claim["metadata"]["name"], self.world.kubelet.disks
        if (disk := disks.get(claim["metadata"]["uid"])) and disk.last and self._is_needed(disk.config["_id"]):
            require(self.run.is_confirmed, f"a volume goes only if that was confirmed: {name}")
            copies = [one for one in self._lasting_copies(disk.config["_id"]).values() if one is not disk]
            if self._is_foreseeable(set_name := disk.config["_id"]):
                copies = [one for one in copies if one.last.includes(self.world.network.acknowledged.get(set_name))]
            require(copies, f"a volume goes only while another has the data: {name}")

    def _lasting_copies(self, name):
        """The volumes that stay and have the set's data, by claim."""
        staying = {claim: one for claim, one in self.world.api.all(CLAIMS).items() if not is_terminating(one)}
        disks = {claim: self.world.kubelet.disks.get(one["metadata"]["uid"]) for claim, one in staying.items()}
        return {claim: one for claim, one in disks.items() if one and one.last and one.config["_id"] == name}

    def _check_going_volume(self, server):
        """Two members that stay must have what it has confirmed, or the one, if the set has no more."""
        name = server.disk.config["_id"]
        copies, acknowledged = self._lasting_copies(name), self.world.network.acknowledged.get(name)
        if not copies or server.disk in copies.values():
            return
        # A member that has left the set may still have its volume, but gets no more writes.
        config = max(copies.values(), key=lambda one: one.config_version).config
        claims = [f"mongod-data-{pod_of(member)}" for member in config["members"]]
        holds = [copies[claim].last.includes(acknowledged) for claim in claims if claim in copies]
        needed = 2 if len(holds) > 1 else 1
        require(sum(holds) >= needed, f"a majority write stays on two volumes: {server.pod} loses its own")

    def before_initiate(self, name):
        require(name not in self.initiated, f"a set is initiated once: {name}")
        self.initiated.add(name)

    def before_reconfig(self, primary, wanted, force):
        present, (voting, current) = primary.disk.config, self._working(primary)
        require(not force, "no reconfig is forced")
        if self._is_foreseeable(present["_id"]):
            if acknowledges(present, current):
                require(acknowledges(wanted, current), "a reconfig keeps the write majority")
            require({*writers(wanted)} - {*writers(present)} <= voting, "a vote goes only to a member that is there")
        for pod in {*writers(wanted)} - {*writers(present)}:
            require(pod in map(pod_of, present["members"]), f"a member joins with no vote: {pod}")

    def after_tick(self):
        network = self.world.network
        for name, acknowledged in network.acknowledged.items():
            if (primary := network.primary(name)) and primary.disk.term >= acknowledged.term:
                require(primary.disk.last.includes(acknowledged), f"no acknowledged write is lost: {primary.pod}")
        for server in network.servers.values():
            if server.stopping and server.disk and server.disk.last:
                self._check_going_volume(server)
        running = [one for one in network.servers.values() if not one.stopping]
        keys = [one.keys for one in running if not one.own or self._is_needed(one.disk.config["_id"])]
        require(not keys or all({*keys[0]} & {*other} for other in keys), "every two servers share a key")

    def after_run(self, run):
        require("Unexpected" not in run.said, "no run ends in a bug")
        for secret in self.world.api.all("secrets").values():
            for key in secret["data"].keys() & {"password", "mongodb-key"}:
                for value in re.findall(r"\S{12,}", base64.b64decode(secret["data"][key]).decode()):
                    require(value not in run.said, "secrets stay secret")

    def require_deployed(self, inventory):
        """Success means that it took effect."""
        api, network, sharded = self.world.api, self.world.network, "mongos" in inventory
        listed = [one for one in inventory["replsets"] if one.get("state") != "absent"]
        expected = {f"db-mongos-{ordinal}" for ordinal in range(inventory["mongos"]["size"])} if sharded else set()
        for replset in listed + ([inventory["config_server"] | {"name": CONFIG_SERVER}] if sharded else []):
            expected |= self._require_members(replset)
        pods = {name for name, pod in api.all("pods").items() if not has_lost_owner(api, pod)}
        require(pods == expected, f"no pod is missing or left over: {pods ^ expected}")
        home = network.primary(CONFIG_SERVER if sharded else "rs0")
        for secret in api.all("secrets").values():
            login = [base64.b64decode(secret["data"].get(key, "")).decode() for key in ("username", "password")]
            require(not login[0] or accepts(home, *login), f"each Secret's password works: {login[0]}")
        for user in inventory["users"]:
            exists = f"admin.{user['name']}" in documents(home, "admin.system.users")
            require(exists != ("state" in user), f"the users are as listed: {user}")
        keyfile = base64.b64decode(api.get("secrets", "db-mongodb-keyfile")["data"]["mongodb-key"]).decode().strip()
        require(all(network.servers[pod].keys == [keyfile] for pod in pods), "every server has the keyfile's key alone")
        if sharded:
            require(
                documents(home, "config.shards").keys() == {one["name"] for one in listed}, "the shards are as listed"
            )
            require(not documents(home, "config.settings").get("balancer", {}).get("stopped"), "the balancer is on")

    def _require_members(self, replset):
        api, stem = self.world.api, f"db-{replset['name']}"
        pods = [f"{stem}-{ordinal}" for ordinal in range(replset["size"])]
        for pod in pods:
            box = self.world.kubelet.sandboxes.get(pod)
            require(box and box.server and box.server.state in (State.PRIMARY, State.SECONDARY), f"{pod} serves")
            hook, claim = replset.get("hook_script", {}).get("script", ""), api.get(CLAIMS, claim_of(box.pod))
            require(hook in str([source["data"] for source in box.mounts.values()]), f"{pod} has the hook")
            found = {"size": claim["status"]["capacity"]["storage"], "class": claim["spec"]["storageClassName"]}
            require(found == replset["storage"], f"{pod} has the volume that was asked for: {found}")
        pods += [f"{stem}-{name}-0" for key, name in (("arbiter", "arbiter"), ("hidden", "hidden")) if key in replset]
        primary = self.world.network.primary(replset["name"])
        require(primary and {*map(pod_of, primary.disk.config["members"])} == {*pods}, f"{stem} has its members")
        acknowledged = self.world.network.acknowledged[replset["name"]]
        require(primary.disk.last.includes(acknowledged), f"no acknowledged write is lost: {primary.pod}")
        return set(pods)
