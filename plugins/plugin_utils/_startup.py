"""Pays once, before Ansible forks a worker for each task, what every worker would otherwise pay again."""

from __future__ import annotations

import gc
import ssl
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import cache_from_source, spec_from_file_location
from pathlib import Path
from types import CodeType

from ansible import constants

_OURS = f"{__name__.rpartition('.plugin_utils')[0]}.module_utils."


class _Compiled(SourceFileLoader):
    """Ansible compiles a collection's files anew at every start. Python's own loader keeps the result."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        if name.startswith(_OURS) and path and (file := Path(path[0], f"{name.rpartition('.')[2]}.py")).is_file():
            return spec_from_file_location(name, file, loader=cls(name, str(file)))
        return None

    def get_code(self, fullname: str) -> CodeType | None:
        # A __pycache__ within the collection would fail `ansible-galaxy collection verify`.
        before = sys.pycache_prefix
        sys.pycache_prefix = before or str(Path(constants.ANSIBLE_HOME, "operatorless-bytecode"))
        try:
            return super().get_code(fullname)
        except (EOFError, ValueError, TypeError, ImportError):  # A full disk has left half a file.
            with suppress(OSError):
                Path(cache_from_source(self.path)).unlink()
            return self.source_to_code(self.get_data(self.path), self.path)
        finally:
            sys.pycache_prefix = before


def _warm_up() -> None:
    # If a library is missing, the operation says so. A bastion's control host does not need them.
    with suppress(ImportError):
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
        sys.meta_path.remove(_Compiled)  # Ansible's importer is to be left as it was found.
        gc.freeze()
        if collecting:
            gc.enable()
