"""The faults. Each is a context that is entered in the middle of a run, and left once that run has ended."""

import random
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

from integration.api_proxy import ApiProxy
from integration.firewall import dropping
from integration.harness import Site, eventually, kubectl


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


def member(site, primary):
    """Before a set has a primary, any member stands for either."""
    running = sorted(name for name, pod in site.all("pod").items() if "rs0" in name and pod["status"].get("podIP"))
    try:
        current_primary = site.primary()
    except Exception:
        current_primary = None
    return next((name for name in running if (name == current_primary) == primary), None) or next(iter(running), None)


def _crash(site, primary):
    # Process 1 is immune to SIGKILL from inside its container. On this signal mongod dies with no clean-up.
    def sent():
        pod, crash = member(site, primary), "grep -q ^mongod /proc/1/comm && kill -SEGV 1"
        return pod and site.kubectl("exec", pod, "--", "bash", "-c", crash, check=False) == ""

    eventually(sent, 60)


@contextmanager
def killed_primary(scene):
    _crash(scene.site, primary=True)
    yield


@contextmanager
def killed_secondary(scene):
    _crash(scene.site, primary=False)
    yield


@contextmanager
def member_cut_off(scene):
    site = scene.site
    pod = eventually(lambda: member(site, scene.chance.random() < 0.5))
    address = eventually(lambda: site.all("pod").get(pod, {}).get("status", {}).get("podIP"))

    def cut():
        with dropping(f"ip saddr {address}", f"ip daddr {address}"):
            time.sleep(18)  # Longer than an election takes to be called.

    cutter = threading.Thread(target=cut)
    cutter.start()
    yield
    cutter.join()


@contextmanager
def api_server_restarted(scene):
    subprocess.run(["lab", "restart-api"], check=True, timeout=150)
    yield
    eventually(lambda: kubectl("get", "--raw=/readyz", check=False) == "ok")


@contextmanager
def spoilt_replies(scene):
    """One in seven is a 409, 429 or 500, and half of the 500s come after the request was carried out."""

    def judge(method, path):
        status = scene.chance.choice([429, 500, *[409] * (method != "GET")])
        return (
            (status, status == 500 and scene.chance.random() < 0.5) if scene.chance.random() < 1 / 7 else (None, True)
        )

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
    pod = eventually(lambda: member(site, scene.chance.random() < 0.3))
    # The journal's spare files would let the server go on for a long time.
    fill = "rm -f journal/WiredTigerPreplog.*; cat /dev/zero >ballast || true"
    site.on_volume(f"mongod-data-{pod}", fill)
    yield
    site.on_volume(f"mongod-data-{pod}", "rm ballast")


@contextmanager
def second_run(scene):
    second = scene.site.start(**scene.options)
    reader = threading.Thread(target=lambda: said.append(second.communicate(timeout=600)[0]))
    said = []
    reader.start()
    yield
    reader.join()
    print(*said)
    assert second.returncode == 0 or "Another run is changing" in said[0], "the second run failed"


THROUGH_PROXY = (spoilt_replies, cut_connections)
# It would break every other case that runs at the same time.
ALONE = (api_server_restarted,)
FAULTS = [
    *[killed_playbook] * 2,
    killed_primary,
    killed_secondary,
    member_cut_off,
    *THROUGH_PROXY,
    full_disk,
    second_run,
]
