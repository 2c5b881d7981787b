"""How the `lab` command has the control plane do something: by a file, which goes once it is done."""

from collections.abc import Callable

from lab import paths, record
from lab.shell import wait_for


def give(*words: str) -> None:
    record.require_running()
    order = paths.ORDERS / " ".join(words)
    order.touch()
    wait_for(f"the lab to {order.name}", lambda: record.require_running() and not order.exists(), 180)


def serve(perform: Callable[..., None]) -> None:
    for order in sorted(paths.ORDERS.iterdir()):
        perform(*order.name.split())
        order.unlink()
