"""Plans new Secrets for data whose own are gone, and the restart that they may take."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from ...._base.data import dig, is_terminating
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.objects import Objects, foresee, remove
from ...._model.kubernetes.pods import component_pods, is_ready, losing_claims
from ...._model.kubernetes.secrets import secret_value
from ...._model.record import plan_record, read_record
from ...._model.spec import is_standing
from ...._model.steps import Delete, Step
from ...._model.unfinished import CredentialsRecovery
from ...accounts.plan.credentials import Asked, plan_credentials
from ...accounts.plan.passwords import plan_passwords
from ...backups.plan.backups import plan_backup_storage
from ...members.plan.passwords import plan_configured_passwords
from ...monitoring.plan.exporters import noting_exporters
from ...tls.plan.certificates import mounted, until_servers


def _needs_restart(objects: Objects, cluster: Cluster) -> bool:
    """Where the running servers cannot be reached, and could not reach one that restarted."""
    keyless = not secret_value(objects.get("Secret", cluster.keyfile_secret), cluster.layout.keyfile_key)
    untrusted = cluster.tls.enabled and not mounted(objects, cluster).trust
    return keyless or untrusted or CredentialsRecovery("restart") in read_record(objects, cluster).unfinished


def plan_secrets(objects: Objects, cluster: Cluster, now: datetime) -> list[Step]:
    restart = _needs_restart(objects, cluster)
    recorded = plan_record(objects, cluster)
    objects = foresee(objects, recorded)
    steps = until_servers(plan_credentials(objects, cluster, now, {}, Asked(lost=True, restart=restart)))
    steps = steps if restart else noting_exporters(objects, cluster, steps)
    record = read_record(objects, cluster)
    # Only where the record has gone with the Secrets is the inventory the best word on which accounts are ours.
    forgotten = not record.set_id(cluster.home)
    ours = replace(
        cluster, users=tuple(user for user in cluster.users if forgotten or record.owns(user) or is_standing(user))
    )
    steps += plan_passwords(foresee(objects, steps), ours, now, lost=True) + plan_backup_storage(
        objects, cluster, record
    )
    steps += plan_configured_passwords(objects, cluster)
    steps += [step for role in cluster.roles if forgotten and not role.absent for step in record.own(role)]
    note = record.enter("record that a recovery has begun", CredentialsRecovery("restart" if restart else "live"))
    return [*recorded, *note, *steps] if steps else recorded


def _has_lasting_copy(objects: Objects, component: Component) -> bool:
    """No server can be asked, but a member is Ready only once it has the data."""
    return any(
        is_ready(objects.get("Pod", pod)) and dig(claim, "status", "phase") == "Bound" and not is_terminating(claim)
        for pod, claim in claims_of(objects, component).items()
        if pod in component.configs and not component.configs[pod].arbiter
    )


def plan_restart(objects: Objects, cluster: Cluster) -> list[Delete]:
    """All at once, since members with different keys cannot form a set. Each set then elects a primary anew."""
    steps: list[Delete] = []
    for component in cluster.components if _needs_restart(objects, cluster) else ():
        going = losing_claims(objects, cluster, component)
        if going and not _has_lasting_copy(objects, component):
            raise Refusal(
                f"The claims of {', '.join(going)} are being deleted, and no other member of {component.service} is "
                "ready, so the restart could lose all its data. Run again once one is ready, or put the Secrets back "
                "from a copy and run the resync playbook."
            )
        # Those first, while the lasting copy is still seen to be ready.
        ordered = sorted(component_pods(objects, cluster, component).items(), key=lambda item: item[0] not in going)
        for index, (name, pod) in enumerate(ordered):
            reason = "it has the lost credentials" + ", and its deleted claim goes with it" * (name in going)
            elections = int(component.is_replset and not index)
            steps += remove(pod, reason, restarts=1, elections=elections, irreversible=name in going)
    return steps
