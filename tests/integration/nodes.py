"""Drains the lab's nodes, powers them off and cuts them off. Tests that do so are marked `alone`."""

import subprocess
from contextlib import contextmanager

from integration.harness import kubectl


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
