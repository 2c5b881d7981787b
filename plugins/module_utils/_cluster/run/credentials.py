"""The credentials module: every Secret that pods mount."""

from __future__ import annotations

from ..._engine.cluster_run import ClusterRun
from ..._features.accounts.run.credentials import keep_credentials
from ..._features.encryption.plan.key import plan_key
from ..._features.members.plan.passwords import plan_configured_passwords
from ..._features.sites.plan.guards import plan_witnesses
from ..._model.kubernetes.objects import Objects, foresee
from ..._model.record import plan_record
from ..._model.reports import all_of
from ..._model.steps import Step


def credentials(run: ClusterRun) -> None:
    def plan(objects: Objects) -> list[Step]:
        # In check mode, the record may still be missing.
        objects = foresee(objects, plan_record(objects, run.cluster))
        asked = run.cluster.replsets if run.cluster.existing.encryption else []
        everyone = all_of(run.servers.reports(objects, asked, thorough=True))
        return plan_key(objects, run.cluster, everyone) + plan_configured_passwords(objects, run.cluster)

    def witnesses(objects: Objects) -> list[Step]:
        cluster = run.cluster
        reports = run.servers.reports(objects, cluster.replsets if cluster.sites else [])
        return plan_witnesses(cluster, run.record(objects), reports)

    keep_credentials(run)
    run.converge(plan)
    run.converge(witnesses)
