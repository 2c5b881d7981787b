"""Holds a run still, so that another can get ahead of it."""

import json
import os
import signal
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from plugins.module_utils._model.kubernetes import meta


@contextmanager
def frozen(run):
    """Ansible's workers are in sessions of their own."""

    def send(number):
        run.send_signal(number)
        with suppress(OSError):  # It may have ended.
            for worker in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
                os.kill(int(worker), number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


@contextmanager
def overtaken(site, **options):
    """A run that has looked at the cluster, and gets the lock only after the context. Pass it to `site.finish`."""
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    spec = {"holderIdentity": "a test", "leaseDurationSeconds": 600, "renewTime": now}
    lease = meta.resource("Lease", f"{site.name}-mongodb-lock", meta.owner_labels(site.name), spec=spec)
    site.kubectl("create", "-f", "-", stdin=json.dumps(lease))
    run = site.start(timeout=1200, **options)
    try:
        assert any("wait for the lock" in line for line in run.stdout), "it never came to the lock"
        with frozen(run):
            site.expire_lock()
            yield run
    except BaseException:
        run.kill()
        raise
