"""Puts the simulation under the collection, in place of the clock, of threads, and of the two libraries' sockets."""

import importlib
import json
import random
import time
from email.utils import formatdate
from functools import cache
from inspect import isgenerator
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pymongo
import urllib3
from greenlet import getcurrent
from pymongo.errors import AutoReconnect, NetworkTimeout, NotPrimaryError

from simulation.api_server import Refused, Request
from simulation.commands import CONFIG_SERVER, Session, accepts, refusal
from simulation.scheduler import EPOCH

ROOT = Path(__file__).parents[2]
_READS = ("ping", "hello", "buildInfo", "getParameter", "dbStats", "collStats", "listDatabases", "replSetGet")
stage = SimpleNamespace(story=None)


def _scheduler():
    return stage.story.scheduler


_TIME = SimpleNamespace(
    time=lambda: EPOCH + _scheduler().now + _scheduler().process.skew,
    sleep=lambda seconds: _scheduler().sleep(seconds),
    monotonic=lambda: _scheduler().now - _scheduler().process.slept,
    clock_gettime=lambda _clock: _scheduler().now,
)


class _Thread:
    def __init__(self, target, daemon):
        self.start = lambda: _scheduler().spawn(_scheduler().process, target)


class _Mutex:
    def __init__(self):
        self._held, self._waiters, self._scheduler = False, [], _scheduler()

    def __enter__(self):
        while self._held:
            self._scheduler.wait(self._waiters)
        self._held = True

    def __exit__(self, *_error):
        self._held = False
        self._scheduler.notify(self._waiters)


class _Event:
    flag = False

    def set(self):
        self.flag = True

    def wait(self, seconds):
        _scheduler().sleep(seconds)
        return self.flag


class _Pool:
    def __init__(self, _size):
        self.shutdown = lambda wait: None

    def map(self, work, items):
        scheduler, items, outcomes, waiters = _scheduler(), list(items), {}, []

        def attempt(index):
            try:
                outcomes[index] = (work(items[index]), None)
            except Exception as error:
                outcomes[index] = (None, error)
            finally:
                scheduler.notify(waiters)

        for index in range(len(items)):
            scheduler.spawn(scheduler.process, lambda index=index: attempt(index))
        while len(outcomes) < len(items):
            scheduler.wait(waiters)
        for _index, (result, error) in sorted(outcomes.items()):
            if error:
                raise error
            yield result


class _Http:
    def request(self, method, url, body, headers, **_options):
        story, run = stage.story, stage.story.send()
        path, _mark, query = url.partition("?")
        words = path.partition("/v1/")[2].split("/")
        plural, name, *below = [*words[2 * (words[0] == "namespaces" and len(words) > 2) :], ""]
        media = headers.get("Content-Type", "")
        request = Request(method, plural, name, dict(parse_qsl(query)), body and json.loads(body), media)
        status, text = story.weather.refusal(), ""
        if not status:
            try:
                status, text = (
                    200,
                    "" if below[:1] == ["log"] else story.world.api.serve(request, story.before_api_write),
                )
            except Refused as refused:
                status, text = refused.status, json.dumps({"message": str(refused)})
        date = _date(int(story.world.now))
        if not story.await_reply(run, 15, _weight(request)):
            raise urllib3.exceptions.ProtocolError("Connection aborted")
        return SimpleNamespace(status=status, data=text.encode(), headers={"Date": date})


def _weight(request):
    """Faults are drawn to the moments after a write, and most of all to the one between a decision and its step."""
    if request.plural == "events" and request.stores:
        return 100 if request.body["reason"] == "Step" else 1
    return 1 if not request.stores else 5 if request.plural == "leases" else 25


@cache
def _date(now):
    return formatdate(EPOCH + now, usegmt=True)


class _Tunnel:
    certificate = ""

    def __init__(self, route, _tls, _hostname):
        self.port, self.close = route, lambda: None


class _Timeout:
    def __init__(self, seconds):
        self.seconds = seconds

    def __enter__(self):
        getcurrent().patience = self.seconds

    def __exit__(self, *_error):
        pass


class _MongoClient:
    """It is also its own databases and collections."""

    codec_options = None

    def __init__(self, _host, pod, username=None, password=None, path=(), connection=None, **_options):
        self._pod, self._login, self._path = pod, (username, password), path
        self._connection = connection or SimpleNamespace(server=None)

    def __getitem__(self, name):
        return _MongoClient(None, self._pod, *self._login, (*self._path, name), self._connection)

    admin = property(lambda self: self["admin"])

    def close(self):
        pass

    def aggregate(self, _pipeline):
        return []

    def find(self, query, **_options):
        return self._ask("find", False, lambda session: session.find(".".join(self._path), query))

    def command(self, command, **_options):
        if (name := next(iter(command))) == "currentOp":
            return {}
        return self._ask(name, not name.startswith(_READS), lambda session: session.answer(command, self._path[0]))

    def _ask(self, name, is_write, question):
        story, run = stage.story, stage.story.send()
        seconds, server = getcurrent().patience, story.world.network.servers.get(self._pod)
        if server is None or self._pod in story.world.unreachable or story.weather.refusal():
            story.scheduler.sleep(seconds if server else 0.05)
            raise AutoReconnect("no answer")
        try:
            self._log_in(story.world, server)
            if is_write:
                story.before_command(f"{name} on {self._pod}")
            answer = question(Session(story.world, server))
            return self._finish(answer, server, seconds) if isgenerator(answer) else answer
        finally:
            if not story.await_reply(run, seconds, 25 if is_write else 1):
                raise NetworkTimeout("timed out")

    def _log_in(self, world, server):
        user, password = self._login
        if server.stopping and user:
            raise NotPrimaryError("The server is in quiesce mode and will shut down")
        if user and server is not self._connection.server:
            home = world.network.primary(CONFIG_SERVER)
            if user != "__system" and home is None:
                raise AutoReconnect("the router has no config server to ask")
            if not (password in server.keys if user == "__system" else accepts(home, user, password)):
                raise refusal(18, "Authentication failed.")
        self._connection.server = server

    def _finish(self, work, server, seconds):
        story = stage.story
        for _second in range(int(seconds)):
            try:
                next(work)
            except StopIteration as end:
                return end.value
            story.scheduler.sleep(1)
            story.current_run()
            if story.world.network.servers.get(self._pod) is not server:
                raise AutoReconnect("connection closed")
        raise refusal(50, "operation exceeded time limit")


def connect():
    """For good, so the simulation needs a Python process of its own."""
    modules = {}
    for file in sorted((ROOT / "plugins/module_utils").rglob("*.py")):
        parts = file.relative_to(ROOT).with_suffix("").parts
        module = modules[".".join(parts[2:])] = importlib.import_module(".".join(parts))
        if getattr(module, "time", None) is time:
            module.time = _TIME
    lock, run, servers = (modules[name] for name in ("_kubernetes.lock", "_engine.run", "_mongodb.servers"))
    lock.threading = SimpleNamespace(Thread=_Thread, Lock=_Mutex, Event=_Event)
    lock.os = SimpleNamespace(getppid=lambda: _scheduler().process.number)
    lock.socket = SimpleNamespace(gethostname=lambda: "ops")
    modules["_model.plan"]._ITERATIONS = 1  # A plan's ID is slow on purpose.
    modules["_base.threads"].ThreadPoolExecutor = _Pool
    access = run.resolve({"host": "http://127.0.0.1:9", "api_key": "unused"})
    run.resolve, run.Kube._pool = lambda _options: access, lambda _kube, _tls: _Http()
    servers.PortForward, servers.Tunnel = lambda _kube, pod, _port: pod, _Tunnel
    pymongo.MongoClient, pymongo.timeout = _MongoClient, _Timeout
    random._urandom = lambda count: stage.story.entropy.randbytes(count)  # What `secrets` draws from.
