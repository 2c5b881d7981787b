"""Drops packets between pods, with nftables on each of the lab's nodes."""

import secrets
import subprocess
from contextlib import contextmanager

from lab import network, paths, record, tools


def nft(script):
    debian = paths.TOOLS / "debian"
    program = ["env", f"LD_LIBRARY_PATH={tools.library_path(debian)}", str(debian / "usr/sbin/nft"), "-f", "-"]
    for node in network.NODES.values():
        namespace = f"--net=/proc/{record.require_running()}/root{node.namespace}"
        subprocess.run(["nsenter", namespace, *program], input=script, text=True, check=True, timeout=30)


@contextmanager
def dropping(*matches):
    table = f"inet test_{secrets.token_hex(3)}"
    rules = "".join(f"{match} drop\n" for match in matches)
    nft(f"table {table} {{\nchain cut {{\ntype filter hook forward priority -10\n{rules}}}\n}}\n")
    try:
        yield
    finally:
        nft(f"delete table {table}")
