"""The Job through which a run looks at a replica set before any member of ours exists."""

from __future__ import annotations

from ..._base.data import Json, merged
from ..._model.cluster import Cluster
from ..members.manifests.job import member_job
from ..members.manifests.scripts import FIT_ALLOCATOR

_WAIT = "trap exit TERM\nsleep 900 &\nwait\n"
VERSION = FIT_ALLOCATOR + 'fit_allocator "$(</proc/sys/kernel/osrelease)" mongod\nmongod --version\n'


def scout_job(cluster: Cluster) -> Json:
    """Its pod stands where a member will, and only waits."""
    options = cluster.home.groups[0].pod
    job = member_job(cluster, "join", "join", [_WAIT], {"hostAliases": options.get("host_aliases")}, [])
    own = {"ttlSecondsAfterFinished": 60, "template": {"metadata": {"labels": options.get("labels", {})}}}
    return merged({"spec": own}, job)
