"""What a mongod and a mongos answer. A command that takes time is a generator, which yields for each second."""

from datetime import UTC, datetime

from pymongo.errors import NotPrimaryError, OperationFailure

from simulation.replication import Entry, State, acknowledges, elects, pod_of, voters
from simulation.scheduler import EPOCH
from unit.namespace import scram

CONFIG_SERVER = "cfg"
_SIZES = {"fsUsedSize": 1, "fsTotalSize": 10, "totalSize": 10**6, "dataSize": 10**6, "size": 1, "maxSize": 10**9}
_ACCOUNT_VERBS = ("create", "update", "drop")


def refusal(code, message):
    return OperationFailure(message, code, {"errmsg": message})


def _date(now):
    return datetime.fromtimestamp(EPOCH + now, UTC)


def documents(server, namespace):
    return server.disk.last.data.get(namespace, {}) if server.disk.last else {}


def accepts(server, user, password):
    stored = documents(server, "admin.system.users").get(f"admin.{user}")
    return stored is not None and stored["credentials"] == scram(password)


class Session:
    """One command on one server."""

    def __init__(self, world, server):
        self.world, self.network, self.server = world, world.network, server

    @property
    def now(self):
        return self.world.now

    def answer(self, command, database):
        name = next(iter(command))
        if name in ("ping", "hello"):
            return {}
        if self.server.disk is None:
            return getattr(Router(self), name)(command)
        if name[:-4] in _ACCOUNT_VERBS:
            return self._change_account(name[:-4], name[-4:], command, database)
        return getattr(self, name)(command)

    def find(self, namespace, query):
        if namespace == "local.system.replset":
            return [self.server.disk.config] if self.server.disk.config else []
        if self.server.state not in (State.PRIMARY, State.SECONDARY):
            raise NotPrimaryError("node is not in primary or recovering state")
        stored, wanted = documents(self.server, namespace), (query or {}).get("_id")
        keys = stored if wanted is None else wanted["$in"] if isinstance(wanted, dict) else [wanted]
        return [stored[key] for key in dict.fromkeys(keys) if key in stored]

    def buildInfo(self, _command):
        return {"version": "8.0.23"}

    def getParameter(self, _command):
        return {"featureCompatibilityVersion": {"version": "8.0"}}

    def dbStats(self, _command):
        return _SIZES

    collStats = dbStats

    def listDatabases(self, _command):
        return {"databases": [{"name": "app"}]}

    def replSetGetConfig(self, _command):
        return {"config": self.server.disk.config}

    def replSetGetStatus(self, _command):
        server, disk = self.server, self.server.disk
        if server.own is None:
            raise refusal(93, "Our replica set config is invalid") if disk.config else refusal(94, "no replset config")
        members = []
        for member in disk.config["members"]:
            heard = server.heard.get(pod_of(member))
            if member is server.own:
                last, entry = disk.last, {"self": True, "health": 1, "state": server.state}
                entry |= {"uptime": int(self.now - server.started), "maintenanceMode": server.maintenance}
            elif heard and heard.healthy:
                last, entry = heard.last, {"health": 1, "state": heard.state, "lastHeartbeat": _date(heard.at)}
            else:
                last, entry = None, {"health": 0, "state": 8}
            entry |= {"optimeDate": _date(int(last.time))} if last and not member["arbiterOnly"] else {}
            members.append(entry | {"name": member["host"], "stateStr": getattr(entry["state"], "name", "DOWN")})
        status = {"myState": server.state, "term": disk.term, "members": members, "syncSourceHost": server.source}
        copied = {"approxTotalBytesCopied": min(server.copying, self.network.copy_seconds), "approxTotalDataSize": 100}
        return status | {"date": _date(self.now)} | ({"initialSyncStatus": copied} if disk.last is None else {})

    def replSetInitiate(self, command):
        disk, config = self.server.disk, command["replSetInitiate"]
        if disk.config:
            raise refusal(23, "already initialized")
        self.world.rules.before_initiate(config["_id"])
        disk.config = config | {"version": 1, "term": 0, "settings": {"replicaSetId": f"id-{self.now}-{config['_id']}"}}
        disk.last = Entry(0, 0, self.now, (), {})
        return {}

    def replSetReconfig(self, command):
        server, wanted = self._primary(), command["replSetReconfig"]
        # MongoDB first waits until the present config, and what the last one committed, have reached a majority.
        while not (self._has_spread(server.disk.config) and server.committed):
            yield
            self._primary()
        present = server.disk.config
        if wanted["version"] <= present["version"]:
            raise refusal(103, "New replica set configuration version must be greater than old")
        own = next((one for one in wanted["members"] if pod_of(one) == server.pod), {})
        if not own.get("priority") or len({*voters(present)} ^ {*voters(wanted)}) > 1:
            raise refusal(103, "the primary must stay electable, and one voter may change at a time")
        answering = [
            pod for pod, other in self.network.servers.items() if self.network.reaches(server, other, self.now)
        ]
        if not elects(wanted, [server.pod, *answering]):
            raise refusal(74, "Quorum check failed")
        self.world.rules.before_reconfig(server, wanted, command["force"])
        server.disk.config, server.committed = wanted | {"term": server.disk.term}, None
        while not self._has_spread(server.disk.config):
            yield
            self._primary()
        return {}

    def _has_spread(self, config):
        others = self.network.reached(self.server, self.now)
        return elects(config, [one.pod for one in (self.server, *others) if one.disk.config == config])

    def replSetStepDown(self, command):
        for _second in range(command["secondaryCatchUpPeriodSecs"]):
            if heir := self.network.heir(self._primary(), self.now):
                self.server.frozen_until = self.now + command["replSetStepDown"]
                self.network.hand_over(self.server, heir, self.now)
                return {}
            yield
        raise refusal(262, "No electable secondaries caught up")

    def replSetFreeze(self, command):
        if self.server.leads:
            raise refusal(95, "cannot freeze node when primary or running for election")
        self.server.frozen_until = self.now + command["replSetFreeze"]
        return {}

    def replSetMaintenance(self, command):
        server, enters = self.server, command["replSetMaintenance"]
        if server.state not in (State.SECONDARY, State.RECOVERING):
            raise refusal(95, "primaries can't modify maintenance mode")
        if not (enters or server.maintenance):
            raise refusal(96, "already out of maintenance mode")
        server.maintenance += 1 if enters else -1
        return {}

    def replSetSyncFrom(self, _command):
        return {}

    def dropConnections(self, command):
        for address in command["hostAndPort"]:
            self.server.heard.pop(address.partition(".")[0], None)
        return {}

    def appendOplogNote(self, _command):
        return self.store("local.notes", "note", None)

    def setDefaultRWConcern(self, command):
        concern = {"defaultWriteConcern": command["defaultWriteConcern"]}
        return self.store("config.settings", "ReadWriteConcernDefaults", concern)

    def _change_account(self, verb, kind, command, database):
        namespace, key = f"admin.system.{kind.lower()}s", f"{database}.{command[verb + kind]}"
        if (key in documents(self._primary(), namespace)) == (verb == "create"):
            codes = {"User": (11, 51003), "Role": (31, 51002)}
            raise refusal(codes[kind][verb == "create"], f"cannot {verb} {key}")
        fields = {name: command[name] for name in ("roles", "privileges") if name in command}
        fields |= {"credentials": scram(command["pwd"])} if "pwd" in command else {}
        return self.store(namespace, key, None if verb == "drop" else fields)

    def store(self, namespace, key, fields):
        """With `w: majority`. Without fields, it deletes the document."""
        server = self._primary()
        stored = dict(documents(server, namespace))
        earlier = stored.pop(key, {"_id": key})
        stored |= {} if fields is None else {key: earlier | fields}
        entry = self.network.write(server, self.now, server.disk.last.data | {namespace: stored})
        while True:
            others = self.network.reached(server, self.now)
            current = [one for one in others if one.disk.last and one.disk.term == server.disk.term]
            current = [one for one in current if one.pod not in self.network.lagging]
            if acknowledges(server.disk.config, [server.pod, *(one.pod for one in current)]):
                for follower in current:
                    follower.disk.last = server.disk.last
                self.network.commit(server, others)
                return {}
            yield
            if not server.leads or not server.disk.last.includes(entry):
                raise NotPrimaryError("the primary stepped down while waiting for replication")

    def _primary(self):
        if not self.server.leads:
            raise NotPrimaryError("not primary")
        return self.server


class Router:
    """It keeps nothing: the config servers do."""

    def __init__(self, session):
        self._world, self._server = session.world, session.server

    def _primary(self, name):
        primary = self._world.network.primary(name)
        if primary is None or not self._world.network.reaches(self._server, primary, self._world.now):
            raise refusal(133, f"Could not find host matching read preference primary for set {name}")
        return primary

    def _store(self, namespace, key, fields):
        return Session(self._world, self._primary(CONFIG_SERVER)).store(namespace, key, fields)

    def invalidateUserCache(self, _command):
        return {}

    def balancerStart(self, _command):
        return self._store("config.settings", "balancer", {"stopped": False})

    def balancerStop(self, _command):
        return self._store("config.settings", "balancer", {"stopped": True})

    def addShard(self, command):
        self._primary(name := command["name"])
        return self._store("config.shards", name, {"host": command["addShard"]})

    def removeShard(self, command):
        """Each time that it is asked, the balancer has moved one more chunk, if it is on and can reach the shard."""
        home, name = self._primary(CONFIG_SERVER), command["removeShard"]
        if (shard := documents(home, "config.shards").get(name)) is None:
            raise refusal(70, f"Shard {name} does not exist")
        stopped = documents(home, "config.settings").get("balancer", {}).get("stopped")
        chunks = shard.get("chunks", 6) - (not stopped and self._world.network.primary(name) is not None)
        yield from self._store("config.shards", name, {"draining": True, "chunks": chunks} if chunks else None)
        return {"state": "ongoing", "remaining": {"chunks": chunks, "dbs": 0}} if chunks else {"state": "completed"}
