"""The recover module."""

from __future__ import annotations

from ..._base import values
from ..._engine.cluster_run import ClusterRun
from ..._features.members.plan.external import require_no_sites
from ..._features.recovery.run.credentials import recover_credentials
from ..._features.recovery.run.majority import recover_majority
from ..plan.generations import template_stamp


def recover(run: ClusterRun) -> None:
    if values.choice("majority", "credentials")(run.task.options["what"] or "", "mongodb_recover") == "majority":
        recover_majority(run, template_stamp)
    else:
        require_no_sites(run.cluster, "mongodb_recover", "new credentials")
        recover_credentials(run)
