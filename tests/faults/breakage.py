"""The faults. Each is a context that is entered in the middle of a run, and left once that run has ended."""

import os
import random
import re
import signal
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from integration.api_proxy import ApiProxy
from integration.firewall import dropping
from integration.harness import Site, eventually, kubectl
from integration.nodes import cut_off, powered_off
from integration.overtaking import frozen

_MEMBER = re.compile(r"(?:db-(rs0|cfg|s[0-9a-f]{4})|mongo)-\d+")  # Ours, or an adopted one.


@dataclass
class Scene:
    site: Site
    run: subprocess.Popen
    options: dict
    proxy: ApiProxy | None
    chance: random.Random


@contextmanager
def killed_playbook(scene):
    scene.run.kill()
    yield
    if scene.chance.random() > 0.2:  # The others wait the lock out, as a user's run would.
        scene.site.expire_lock()


def member(scene, primary):
    """Of any replica set. Before a set has a primary, any member stands for either."""
    site, sets = scene.site, defaultdict(list)
    for name, pod in sorted(site.all("pod").items()):
        if (match := _MEMBER.fullmatch(name)) and pod["status"].get("podIP"):
            sets[match[1] or site.rs0["name"]].append(name)
    if not sets:
        return None
    chosen = scene.chance.choice(sorted(sets))
    try:
        current_primary = site.primary(chosen)
    except Exception:
        current_primary = None
    return next((name for name in sets[chosen] if (name == current_primary) == primary), sets[chosen][0])


def _mongod_of(pod):
    """Its process ID on this machine. A container's ID is part of its cgroup's name."""
    statuses = pod["status"].get("containerStatuses", [])
    containers = [one["containerID"].rpartition("/")[2] for one in statuses if "running" in one["state"]]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            cgroups = (process / "cgroup").read_text()
            if (process / "comm").read_text() == "mongod\n" and any(container in cgroups for container in containers):
                return int(process.name)
    return None


def _crash(scene, primary):
    """From outside, since no signal from inside its container ends process 1."""

    def killed():
        name = member(scene, primary)
        with suppress(ProcessLookupError):
            if pid := (pod := scene.site.all("pod").get(name)) and _mongod_of(pod):
                os.kill(pid, signal.SIGKILL)
                print(f"killed the mongod of {name}")
                return pid
        return None

    pid = eventually(killed, 60)
    eventually(lambda: not Path(f"/proc/{pid}").exists(), 60)


@contextmanager
def killed_primary(scene):
    _crash(scene, primary=True)
    yield


@contextmanager
def killed_secondary(scene):
    _crash(scene, primary=False)
    yield


@contextmanager
def member_cut_off(scene):
    site = scene.site
    pod = eventually(lambda: member(scene, scene.chance.random() < 0.5))
    address = eventually(lambda: site.all("pod").get(pod, {}).get("status", {}).get("podIP"))

    with _for_a_while(dropping(f"ip saddr {address}", f"ip daddr {address}"), 18):  # An election is called sooner.
        yield


@contextmanager
def _for_a_while(trouble, seconds):
    """The trouble has begun once this is entered, and ends in its own time."""

    def end():
        time.sleep(seconds)
        lasting.close()

    with ExitStack() as lasting, ThreadPoolExecutor() as pool:
        lasting.enter_context(trouble)
        ended = pool.submit(end)
        yield
        ended.result()


def _node_fault(name, trouble):
    @contextmanager
    def fault(scene):
        pod = eventually(lambda: member(scene, scene.chance.random() < 0.5))
        node = eventually(lambda: scene.site.nodes().get(pod))
        with _for_a_while(trouble(node), 70):  # Kubernetes gives a node up after 50 s.
            yield
        kubectl("wait", "--for=condition=Ready", f"node/{node}", "--timeout=120s")

    fault.__name__ = name
    return fault


node_lost, node_cut_off = _node_fault("node_lost", powered_off), _node_fault("node_cut_off", cut_off)


@contextmanager
def api_server_restarted(scene):
    subprocess.run(["lab", "restart-api"], check=True, timeout=150)
    yield
    eventually(lambda: kubectl("get", "--raw=/readyz", check=False) == "ok")


@contextmanager
def spoilt_replies(scene):
    """The first, and one in seven, is a 409, 429 or 500. Half of the 500s come after the request was carried out."""
    numbers = count()

    def judge(method, path):
        if next(numbers) and scene.chance.random() > 1 / 7:
            return None, True
        status = scene.chance.choice([429, 500, *[409] * (method != "GET")])
        return status, status == 500 and scene.chance.random() < 0.5

    scene.proxy.judge = judge
    yield


@contextmanager
def cut_connections(scene):
    """All of them every two seconds, and one request in ten after it was carried out."""
    ended = threading.Event()

    def cut():
        scene.proxy.cut()
        while not ended.wait(2):
            scene.proxy.cut()

    scene.proxy.judge = lambda method, path: (0 if scene.chance.random() < 0.1 else None, True)
    threading.Thread(target=cut).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def full_disk(scene):
    site = scene.site
    pod = eventually(lambda: member(scene, scene.chance.random() < 0.3))
    # The journal's spare files would let the server go on for a long time.
    fill = "rm -f journal/WiredTigerPreplog.*; cat /dev/zero >ballast || true"
    site.on_volume(f"mongod-data-{pod}", fill)
    yield
    site.on_volume(f"mongod-data-{pod}", "rm -f ballast")


@contextmanager
def second_run(scene):
    """The first is held until the second has met its lock, or it would often be over before the second had started."""
    second, said, met = scene.site.start(**scene.options), [], threading.Event()

    def read():
        for line in second.stdout:
            said.append(line)
            if "wait for the lock" in line:
                met.set()
        met.set()

    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read)
        try:
            with frozen(scene.run):
                met.wait(10)  # The lease must not run out.
            yield
            reading.result(600)
            second.wait(60)
        finally:
            second.kill()
    print(output := "".join(said))
    assert second.returncode == 0 or "Another run is changing" in output, "the second run failed"


def _killed_and_then(name, stops=False, **options):
    @contextmanager
    def fault(scene):
        site = scene.site
        scene.run.kill()
        yield
        site.expire_lock()
        print(output := site.start(**options).communicate(timeout=900)[0])  # It may be refused.
        assert "Traceback" not in output and "Unexpected" not in output, "a user would have seen a bug"
        if stops:
            site.finish(site.start(confirm="db"), seconds=900)

    fault.__name__ = f"killed_and_then_{name}"
    return fault


THROUGH_PROXY = (spoilt_replies, cut_connections)
OF_THE_API = (*THROUGH_PROXY, api_server_restarted)
OF_RUNS = (killed_playbook, killed_playbook, *THROUGH_PROXY, second_run)
OF_RUNS_AND_MEMBERS = (*OF_RUNS, killed_primary, killed_secondary, member_cut_off)
OF_ALL_KINDS = (*OF_RUNS_AND_MEMBERS, full_disk)
ANOTHER_PLAYBOOK = (
    *(_killed_and_then(name, playbook=name) for name in ("restart", "switchover", "backup")),
    *(_killed_and_then(what, playbook="rotate", rotate=what) for what in ("passwords", "keyfile")),
    _killed_and_then("resync", playbook="resync", confirm="db", members="db-rs0-1"),
    _killed_and_then("pause", stops=True, paused="true"),
    _killed_and_then("destroy", stops=True, playbook="destroy", confirm="db", deletion_protection="false"),
)
