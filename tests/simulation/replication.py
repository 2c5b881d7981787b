"""Replica sets as MongoDB runs them: heartbeats, terms, elections, the oplog, initial sync and rollback.

Each member acts on what it has heard, which may be out of date. None of this shares logic with the planners.
"""

from dataclasses import dataclass, field
from enum import IntEnum

ELECTION_SECONDS = 10


class State(IntEnum):
    STARTUP = 0
    PRIMARY = 1
    SECONDARY = 2
    RECOVERING = 3
    STARTUP2 = 5
    ARBITER = 7
    REMOVED = 10


@dataclass(frozen=True)
class Entry:
    """The end of an oplog, with the data that it leads to."""

    term: int
    index: int
    time: float
    terms: tuple  # The last index of each earlier term.
    data: dict  # Documents by collection and ID.

    @property
    def position(self):
        return self.term, self.index

    def includes(self, other):
        return other is None or any(
            term == other.term and other.index <= last for term, last in (*self.terms, self.position)
        )

    def followed(self, term, now, data=None):
        terms = self.terms if term == self.term else (*self.terms, self.position)
        return Entry(term, self.index + 1, now, terms, self.data if data is None else data)


@dataclass(eq=False)
class Disk:
    config: dict | None = None
    term: int = 0
    last: Entry | None = None  # None until an initial sync is complete.

    @property
    def position(self):
        return self.last.position if self.last else (-1, 0)

    @property
    def config_version(self):
        return (self.config["term"], self.config["version"]) if self.config else (-1, 0)


@dataclass
class Heard:
    state: State
    last: Entry | None
    at: float
    healthy: bool = True


def pod_of(member):
    return member["host"].partition(".")[0]


def voters(config):
    return [pod_of(one) for one in config["members"] if one["votes"]]


def writers(config):
    return [pod_of(one) for one in config["members"] if one["votes"] and not one["arbiterOnly"]]


def elects(config, pods):
    return 2 * len([pod for pod in voters(config) if pod in pods]) > len(voters(config))


def acknowledges(config, pods):
    return len([pod for pod in writers(config) if pod in pods]) >= min(
        len(voters(config)) // 2 + 1, len(writers(config))
    )


@dataclass(eq=False)
class Mongod:
    """Or a mongos, which has no disk."""

    pod: str
    disk: Disk | None
    keys: list
    started: float
    found_at: float
    leads: bool = False
    stopping: bool = False
    heard: dict = field(default_factory=dict)
    source: str = ""
    last_led: float = 0  # When it last heard from a primary, or as one from a majority.
    frozen_until: float = 0
    copying: int = 0  # Seconds of initial sync so far.
    committed: Entry | None = None
    maintenance: int = 0  # How often the mode was asked for, and not ended.

    @property
    def own(self):
        """Its entry in its config."""
        members = self.disk.config["members"] if self.disk and self.disk.config else ()
        return next((one for one in members if one["host"].startswith(f"{self.pod}.")), None)

    @property
    def state(self):
        if self.leads:
            return State.PRIMARY
        if (own := self.own) is None:
            return State.REMOVED if self.disk.config else State.STARTUP
        if self.maintenance:
            return State.RECOVERING
        return State.ARBITER if own["arbiterOnly"] else State.SECONDARY if self.disk.last else State.STARTUP2

    @property
    def serves(self):
        return self.disk is None or self.state in (State.PRIMARY, State.SECONDARY, State.ARBITER)


class Network:
    """The running servers, and what passes between them."""

    def __init__(self):
        self.servers, self.cut_off, self.lagging, self.copy_seconds = {}, set(), set(), 3
        self.acknowledged = {}  # By the set's name, the latest write that a majority has confirmed.
        self.unrest = {}  # By the set's name, when it last had an election that no run had asked for.
        self._crashed = set()

    def start(self, server):
        self.servers[server.pod], server.last_led = server, server.started
        self._crashed.discard(server.pod)

    def stop(self, server):
        server.leads = False
        del self.servers[server.pod]
        self._crashed |= set() if server.stopping else {server.pod}

    def quiesce(self, server, now):
        if server:
            if server.leads and (heir := self.heir(server, now)):
                self.hand_over(server, heir, now)
            server.leads, server.stopping = False, True

    def reached(self, server, now):
        """The others in its config that it can talk to."""
        if server.pod in self.cut_off:
            return []
        others = (self.servers.get(pod_of(one)) for one in server.disk.config["members"])
        return [other for other in others if other and other is not server and self.reaches(server, other, now)]

    def reaches(self, server, other, now):
        apart = server.pod in self.cut_off or other.pod in self.cut_off or now < other.found_at
        return not apart and (server.keys == other.keys or not set(server.keys).isdisjoint(other.keys))

    def primary(self, name):
        leaders = [one for one in self.servers.values() if one.leads and one.disk.config["_id"] == name]
        return max(leaders, key=lambda one: one.disk.term, default=None)

    def write(self, primary, now, data=None):
        primary.disk.last = primary.disk.last.followed(primary.disk.term, now, data)
        return primary.disk.last

    def tick(self, now, chance):
        members = [one for one in self.servers.values() if one.disk and one.disk.config]
        for server in members:
            # It confirms writes until its last moment.
            if server.stopping and server.state in (State.SECONDARY, State.RECOVERING):
                self._copy(server, self.reached(server, now))
        members = [one for one in members if not one.stopping]
        chance.shuffle(members)
        for server in members:
            reached = self.reached(server, now)
            if chance.random() < 0.5:
                self._send_heartbeats(server, reached, now)
            state = server.state
            if state is State.PRIMARY:
                self._lead(server, reached, now)
            elif state in (State.SECONDARY, State.RECOVERING, State.STARTUP2):
                if (now - server.started) % 10 < 7:  # Even one that is well is a few seconds behind at times.
                    self._copy(server, reached)
                if state is State.SECONDARY and server.own["priority"] and now >= server.frozen_until:
                    self._consider_standing(server, reached, now, chance)

    def _send_heartbeats(self, server, reached, now):
        for other in reached:
            for one, newer in ((server, other), (other, server)):
                if newer.disk.config_version > one.disk.config_version:
                    one.disk.config = newer.disk.config
                    one.leads &= one.own is not None
                if newer.disk.term > one.disk.term:
                    one.disk.term, one.leads = newer.disk.term, False
            server.heard[other.pod] = Heard(other.state, other.disk.last, now)
            if other.leads:
                server.last_led = now
        for pod, heard in server.heard.items():
            # A connection to a crashed server is refused. One to a pod that is gone, or cut off, hangs.
            if heard.at < now and (pod in self._crashed or now - heard.at > ELECTION_SECONDS):
                heard.healthy = False

    def _lead(self, primary, reached, now):
        config = primary.disk.config
        if elects(config, [primary.pod, *(one.pod for one in reached)]):
            primary.last_led = now
        elif now - primary.last_led > ELECTION_SECONDS:
            primary.leads = False
            return
        self.commit(primary, reached)
        self.write(primary, now)  # A client's.

    def commit(self, primary, reached):
        """Only a write of its own term, and only on the word of members that know of no later one."""
        disk = primary.disk
        followers = [one for one in (primary, *reached) if one.disk.last and one.disk.term <= disk.term]
        followers = [one for one in followers if one.disk.last.term == disk.term and one.pod in writers(disk.config)]
        followers.sort(key=lambda one: -one.disk.last.index)
        for count, slowest in enumerate(followers, 1):
            if acknowledges(disk.config, [one.pod for one in followers[:count]]):
                primary.committed, name = slowest.disk.last, disk.config["_id"]
                if name not in self.acknowledged or primary.committed.includes(self.acknowledged[name]):
                    self.acknowledged[name] = primary.committed
                return

    def _copy(self, server, reached):
        sources = [one for one in reached if one.disk.last and one.own and not one.stopping]
        source = max(sources, key=lambda one: (one.disk.position, one.leads), default=None)
        # It takes nothing from a primary that it knows to be deposed.
        if source is None or source.disk.position < server.disk.position or source.disk.term < server.disk.term:
            server.source = ""
            return
        server.source, server.disk.term = source.own["host"], source.disk.term
        server.copying += 1
        if server.pod not in self.lagging and (server.disk.last or server.copying > self.copy_seconds):
            server.disk.last = source.disk.last

    def _consider_standing(self, server, reached, now, chance):
        leader = next((one for one in reached if one.leads), None)
        if leader and server.own["priority"] > leader.own["priority"]:
            due = chance.random() < 0.1 and server.pod not in self.lagging
            if due:
                self._copy(server, reached)
        else:
            due = len(voters(server.disk.config)) == 1 or now - server.last_led > ELECTION_SECONDS + 2 * chance.random()
        if due and self._stand(server, reached, now):
            self.unrest[server.disk.config["_id"]] = now

    def _stand(self, server, reached, now):
        disk = server.disk

        def grants(voter):
            behind = disk.position < voter.disk.position or disk.config_version < voter.disk.config_version
            return not behind and voter.own and voter.disk.term <= disk.term

        granting = list(filter(grants, reached))
        if not elects(disk.config, [server.pod, *(one.pod for one in granting)]):
            return False
        disk.term += 1
        for voter in granting:
            voter.disk.term, voter.leads, voter.last_led = disk.term, False, now
        server.leads, server.last_led, server.source, server.committed = True, now, "", None
        disk.config = disk.config | {"term": disk.term}
        self.write(server, now)
        return True

    def heir(self, primary, now):
        """With writes blocked, whoever does not lag catches up at once."""
        current = [one for one in self.reached(primary, now) if one.state is State.SECONDARY and not one.stopping]
        current = [one for one in current if one.pod not in self.lagging and one.disk.term <= primary.disk.term]
        heirs = [one for one in current if one.own["priority"] and now >= one.frozen_until]
        if not acknowledges(primary.disk.config, [primary.pod, *(one.pod for one in current)]):
            return None
        return max(heirs, key=lambda one: one.own["priority"], default=None)

    def hand_over(self, primary, heir, now):
        heir.disk.last, heir.disk.term, primary.leads = primary.disk.last, primary.disk.term, False
        self._send_heartbeats(heir, reached := self.reached(heir, now), now)
        self._stand(heir, reached, now)
