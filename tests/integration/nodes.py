"""Drains the lab's nodes, powers them off and cuts them off. Tests that do so are marked `alone`."""

import json
import subprocess
from contextlib import contextmanager

from integration.harness import kubectl
from lab.network import NODES

ZONE = "topology.kubernetes.io/zone"


def lab_node(change, name):
    subprocess.run(["lab", "node", change, name], check=True, timeout=150)


@contextmanager
def powered_off(name):
    lab_node("stop", name)
    try:
        yield
    finally:
        lab_node("start", name)


@contextmanager
def cut_off(name):
    lab_node("cut", name)
    try:
        yield
    finally:
        lab_node("heal", name)


@contextmanager
def drained(name):
    try:
        kubectl("drain", name, "--delete-emptydir-data", "--force", "--timeout=140s")
        yield
    finally:
        kubectl("uncordon", name)


@contextmanager
def only_node(name):
    """As on a laptop: pods have one node to go to, and it is in no zone."""
    others = NODES.keys() - {name}
    zone = json.loads(kubectl("get", "node", name, "-o", "json"))["metadata"]["labels"][ZONE]
    try:
        kubectl("cordon", *others)
        kubectl("label", "node", name, f"{ZONE}-")
        yield
    finally:
        kubectl("label", "node", name, f"{ZONE}={zone}", "--overwrite")
        kubectl("uncordon", *others)
