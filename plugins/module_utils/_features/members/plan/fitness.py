"""Whether new members of ours could copy a replica set's data, and then keep up with it."""

from __future__ import annotations

from ...._base.errors import InputError, Refusal
from ...._base.quantity import to_bytes
from ...._model.cluster import Cluster
from ...._model.component import Component, Kind
from ...._model.reports import Stock
from ...._model.versions import can_run, series

# Slow for a copy between sites, so that the estimate errs on the safe side.
_BYTES_A_SECOND = 10 * 1024**2
_LEAST_WINDOW = 600


def require_fit(cluster: Cluster, component: Component, stock: Stock, version: str) -> None:
    """`version` is that of our image."""
    if not can_run(series(version), series(stock.compatibility)):
        raise InputError(
            "mongodb_image",
            f"it is MongoDB {version}, which cannot join {component.set_name}, whose feature compatibility version "
            f"is {stock.compatibility}. Use an image of that release.",
        )
    if cluster.allow_unsafe:
        return
    megabytes = stock.size // 1024**2
    for group in component.groups:
        if group.storage and group.kind is not Kind.ARBITER and to_bytes(group.storage.size) < stock.size:
            raise InputError(
                f"{group.path}.storage.size",
                f"it is {group.storage.size}, and the data of {component.set_name} takes {megabytes} MiB. Raise it, "
                "or set mongodb_allow_unsafe if much of that is free space within the files.",
            )
    needed = max(_LEAST_WINDOW, stock.size / _BYTES_A_SECOND)
    if stock.oplog_window is not None and stock.oplog_window < needed:
        raise Refusal(
            f"The oplog of {component.set_name} holds only {stock.oplog_window:.0f} s of writes, and a new member "
            f"needs {needed:.0f} s to copy {megabytes} MiB and catch up. Enlarge it on every member with "
            "replSetResizeOplog, or set mongodb_allow_unsafe to try anyway."
        )
