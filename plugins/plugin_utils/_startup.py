"""Pays once, before Ansible forks a worker for each task, what every worker would otherwise pay again."""

from __future__ import annotations

import gc
import ssl
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path

_OURS = f"{__name__.rpartition('.plugin_utils')[0]}.module_utils."


class _Compiled:
    """Ansible compiles a collection's files anew at every start. Python's own loader keeps them in __pycache__."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        if name.startswith(_OURS) and path and (file := Path(path[0], f"{name.rpartition('.')[2]}.py")).is_file():
            return spec_from_file_location(name, file, loader=SourceFileLoader(name, str(file)))
        return None


def _warm_up() -> None:
    # If a library is missing, the operation says so. A bastion's control host does not need them.
    with suppress(ImportError):
        import pymongo.synchronous.auth  # noqa: F401
        from cryptography.hazmat.primitives.asymmetric import ec

        from ..module_utils._cluster.run import cluster, deploy  # noqa: F401

        # Each of the two copies of OpenSSL loads its algorithms on first use.
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        ec.generate_private_key(ec.SECP256R1())


def start_up() -> None:
    sys.meta_path.insert(0, _Compiled)
    # Imports make objects that last, so looking for garbage among them only costs time, here and in every worker.
    collecting = gc.isenabled()
    gc.disable()
    try:
        _warm_up()
    finally:
        gc.freeze()
        if collecting:
            gc.enable()
