"""Whether new members of ours could copy a replica set's data, and then keep up with it."""

from __future__ import annotations

from ...._base.data import dig
from ...._base.errors import InputError, Refusal
from ...._base.quantity import to_bytes
from ...._model.cluster import Cluster
from ...._model.component import Component, Group, Kind, Storage
from ...._model.reports import Stock
from ...._model.versions import can_run, series

# Slow for a copy between sites, so that the estimate errs on the safe side.
_BYTES_A_SECOND = 10 * 1024**2
_LEAST_WINDOW = 600
_MIB = 1024**2
_HEADROOM, _JOURNAL = 1.2, 300 * _MIB


def require_fit(cluster: Cluster, component: Component, stock: Stock, version: str) -> None:
    """`version` is that of our image."""
    if not can_run(series(version), series(stock.compatibility)):
        raise InputError(
            "mongodb_image",
            f"it is MongoDB {version}, which cannot join {component.set_name}, whose feature compatibility version "
            f"is {stock.compatibility}. Use an image of that release.",
        )
    for group in () if cluster.allow_unsafe else component.groups:
        if group.storage and group.kind is not Kind.ARBITER and to_bytes(group.storage.size) < stock.size:
            raise InputError(
                f"{group.path}.storage.size",
                f"it is {group.storage.size}, and the data of {component.set_name} takes {stock.size // _MIB} MiB. "
                "Raise it, or set mongodb_allow_unsafe to try anyway.",
            )
    require_lasting_oplog(cluster, component, stock)


def require_room(group: Group, storage: Storage, stock: Stock) -> None:
    """For a member that gives up a volume on which the data did fit."""
    size, given = to_bytes(storage.size), str(dig(group.configuration, "replication", "oplogSizeMB"))
    oplog = int(given) * _MIB if given.isdecimal() else min(max(min(size // 4, 990 * _MIB), size // 20), 51200 * _MIB)
    if size < (needed := int(stock.size * _HEADROOM) + oplog + _JOURNAL):
        raise InputError(
            f"{group.path}.storage.size",
            f"it is {storage.size}, and a member needs {needed // _MIB} MiB: {stock.size // _MIB} for the data, "
            f"a fifth more to spare, {oplog // _MIB} for the oplog and {_JOURNAL // _MIB} for the journal. Raise it.",
        )


def require_lasting_oplog(cluster: Cluster, component: Component, stock: Stock) -> None:
    needed = max(_LEAST_WINDOW, stock.size / _BYTES_A_SECOND)
    if stock.oplog_window is not None and stock.oplog_window < needed and not cluster.allow_unsafe:
        way = "on every member with replSetResizeOplog" if component.spans else "first, with replication.oplogSizeMB"
        raise Refusal(
            f"The oplog of {component.set_name} holds only {stock.oplog_window:.0f} s of writes, and a new member "
            f"needs {needed:.0f} s to copy {stock.size // _MIB} MiB and catch up. Enlarge it {way}, "
            "or set mongodb_allow_unsafe to try anyway."
        )
