"""Puts a survey together with the cluster that describes it, and plans the beginning and the end of an adoption."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime

from ..._base.data import Json, dig
from ..._base.errors import InputError, Refusal
from ..._features.accounts.plan.credentials import Asked, plan_credentials
from ..._features.accounts.plan.keyfile import new_key
from ..._features.adoption.manifests import image_trial
from ..._features.adoption.plan import findings, labels, owners
from ..._features.adoption.plan.back import spare_revisions
from ..._features.adoption.plan.former import Former, as_secret, former_secret, save, selecting_objects
from ..._features.adoption.plan.frozen import check_frozen, frozen_facts
from ..._features.adoption.plan.keys import Keys, find_keys
from ..._features.adoption.plan.sequence import Sequence
from ..._features.adoption.plan.sighting import KEYFILE
from ..._features.adoption.plan.steps import RunOnce
from ..._features.adoption.plan.survey import Survey, layout_of
from ..._features.adoption.plan.take import plan_stop, plan_take
from ..._features.adoption.plan.variables import describe
from ..._features.encryption.plan.key import plan_key
from ..._features.tls.plan.certificates import TLS_TYPE
from ..._model.cluster import Cluster
from ..._model.component import Part
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects, ensure, remove, title
from ..._model.kubernetes.secrets import secret, secret_value
from ..._model.record import plan_record, read_record
from ..._model.reports import Observed
from ..._model.steps import Apply, Expected, Step, changes
from ..._model.unfinished import Adoption
from ..spec.cluster import parse_cluster
from .deploy import plan_cluster
from .identity import as_recorded
from .teardown import companions, secret_names


@dataclass(frozen=True, repr=False)
class Description:
    survey: Survey
    variables: Json
    keys: Keys
    clashing: list[str]
    obstacles: list[str]
    cluster: Cluster | None = None  # As the variables have it, if they can be read.

    def changes(self, cluster: Cluster) -> list[str]:
        return [*findings.changes(self.survey, cluster, self.clashing), *self.keys.notes]


def description(
    objects: Objects, survey: Survey, name: str, deployments: list[Json] | None, now: datetime
) -> Description:
    """`deployments` are those of all namespaces, if they could be listed."""
    keys = find_keys(objects, survey, parse_cluster({"name": name}), now)
    obstacles = [*findings.obstacles(objects, survey), *keys.obstacles]
    fighting = owners.gitops_obstacles(survey.tops)
    fighting += owners.operator_obstacles(objects, survey.resource, deployments) if survey.resource else []
    layout, variables = layout_of(objects, survey, name), describe(objects, survey, name, ()) | keys.variables
    try:
        cluster = parse_cluster(variables | {"allow_unsafe": True}, layout)
    except InputError as error:
        return Description(
            survey, variables, keys, [], (obstacles or [f"We have no way to say this: {error}"]) + fighting
        )
    ours = {g.statefulset: meta.group_selector(cluster, one, g) for one in cluster.present for g in one.groups}
    theirs = {group.name: labels.labels_of(group.template) for group in survey.groups}
    if theirs.keys() != ours.keys():
        obstacles = obstacles or [f"Its StatefulSets are {', '.join(theirs)}, where {', '.join(ours)} were expected."]
        return Description(survey, variables, keys, [], obstacles + fighting)
    selecting = [one for kind in ("Service", "NetworkPolicy") for one in selecting_objects(objects, survey, kind)]
    services = [live["spec"]["selector"] for live in selecting if live["kind"] == "Service"]
    pairs = [(theirs[statefulset], ours[statefulset]) for statefulset in ours]
    clashing = labels.clashes(pairs, services, meta.cluster_labels(cluster))
    selected = {key for live in selecting for key in labels.keys_in(labels.selector_of(live))}
    kept = {statefulset: labels.kept(theirs[statefulset], clashing, selected) for statefulset in theirs}
    variables, layout = describe(objects, survey, name, clashing) | keys.variables, replace(layout, group_labels=kept)
    try:
        cluster = parse_cluster(variables, layout)
    except InputError:
        variables["allow_unsafe"] = True
        cluster = parse_cluster(variables, layout)
    moving = [live for live in selecting if labels.keys_in(labels.selector_of(live)) & set(clashing)]
    moving += selecting_objects(objects, survey, "PodDisruptionBudget")
    obstacles += findings.misfits(objects, survey, cluster, moving)
    return Description(survey, variables, keys, clashing, obstacles + fighting, cluster)


class Taking:
    """The inventory's cluster, once it has been held against the database that runs."""

    def __init__(self, objects: Objects, found: Description, described: Cluster, asked: Cluster) -> None:
        self._found, self._survey, self._frozen = found, found.survey, frozen_facts(found.survey, described)
        advice = "The inventory must describe the database as it runs. The discover playbook writes one that does."
        check_frozen(asked, self._frozen, advice)
        if asked.paused or asked.limits.only != frozenset(Part):
            raise InputError(
                f"mongodb_{'paused' if asked.paused else 'only'}", "a cluster is adopted whole, as it runs."
            )
        self._cluster = as_recorded(objects, asked)
        self._former = save(objects, found.survey, self._cluster, found.clashing)
        self.warnings = [*found.changes(self._cluster), *findings.other_settings(described, asked)]
        outside = [one for one in self._former.selecting if one["spec"].get("type", "ClusterIP") != "ClusterIP"]
        if self._former.is_standalone and outside and not asked.allow_unsafe:
            raise Refusal(
                f"Clients that come through {title(outside[0])} would be sent to a name that they cannot resolve. Give "
                "them directConnection=true first, and then set mongodb_allow_unsafe."
            )

    def saving(self, objects: Objects) -> list[Step]:
        """Only objects of our own are written, and the record first, so that `back` knows of the rest."""
        plan, cluster, first = Sequence(objects), self._cluster, self._survey.first
        plan.add(self._record(objects))
        key = cluster.layout.keyfile_key
        keyfile = first.files.get(KEYFILE, "").strip() or secret_value(
            objects.get("Secret", cluster.keyfile_secret), key
        )
        secrets = [
            as_secret(cluster, self._former),
            secret(cluster, cluster.keyfile_secret, {key: keyfile or new_key()}),
            *(secret(cluster, name, held.values, TLS_TYPE) for name, held in self._found.keys.copies.items()),
        ]
        plan.add([step for wanted in secrets for step in ensure(objects, cluster.name, wanted)])
        if self._former.is_standalone:
            job = image_trial(cluster, first.pod["spec"]["nodeName"])
            plan.add([RunOnce(f"try the image {cluster.image} on the standalone's node", job)])
        saved = Adoption("taking", self._frozen)
        return plan.steps + read_record(plan.objects, cluster).enter("record that all is saved", saved)

    def forecast(self, objects: Objects, now: datetime) -> list[Step]:
        """With the deploy that follows, so that whatever it would refuse is refused now."""
        plan, survey = Sequence(objects), self._survey
        plan.add(self.saving(objects))
        plan.add(plan_holding(plan.objects, self._cluster, self._former, now).steps)
        record = read_record(plan.objects, self._cluster)
        plan.add(record.enter(f"record that {survey.source} has been taken", Adoption("taken", self._frozen)))
        observed = Observed(
            plan.objects,
            now,
            reports={one.name: {} if survey.is_standalone else one.reports for one in survey.components},
            accounts={one.name: one.leader.accounts for one in survey.replsets if one.leader.accounts},
            sharding=survey.replsets[0].leader.sharding,
        )
        deploy = plan_cluster(as_recorded(plan.objects, self._cluster), observed)
        self.warnings += deploy.warnings
        return plan.steps + list(map(_expected, changes(deploy.steps)))

    def _record(self, objects: Objects) -> list[Step]:
        """In one write, since a record with no adoption in it would pass for a cluster of ours."""
        cluster, survey = self._cluster, self._survey
        plan = Sequence(objects)
        plan.add(plan_record(objects, cluster))
        set_ids = {one.name: one.leader.report.set_id for one in survey.replsets if not survey.is_standalone}
        begun = Adoption("saving", self._frozen)
        plan.add(read_record(plan.objects, cluster).enter("", begun, set_ids=set_ids, encryption=cluster.encryption))
        live, data = (
            objects.get("ConfigMap", cluster.record),
            dig(plan.objects.get("ConfigMap", cluster.record), "data"),
        )
        wanted = meta.resource("ConfigMap", cluster.record, meta.cluster_labels(cluster), data=data)
        text = f"record in ConfigMap {cluster.record} that {survey.source} is being adopted"
        return [Apply(text, wanted, live)] if plan.steps else []


def _expected(step: Step) -> Step:
    """No dry run can judge it while the objects are still the former owner's."""
    writes = [write._replace(name="") for write in step.writes]
    return Expected(step.text, writes, restarts=step.restarts, elections=step.elections, irreversible=step.irreversible)


def plan_holding(objects: Objects, cluster: Cluster, former: Former, now: datetime) -> Sequence:
    """First the Secrets that a deploy would never generate over data, and last what a standalone's clients notice."""
    plan = Sequence(objects)
    plan.add(plan_credentials(objects, cluster, now, asked=Asked(lost=True, restart=True)))
    plan.add(plan_key(plan.objects, cluster, {}))
    plan.add(plan_take(plan.objects, cluster, former).steps)
    plan.add(plan_stop(plan.objects, cluster, former).steps if former.is_standalone else [])
    return plan


def plan_withdrawal(objects: Objects, cluster: Cluster, former: Former | None) -> list[Step]:
    """Deletes what the collection made. Backups stay, and so do the Secrets of the inventory's users."""
    kept = {*read_record(objects, cluster).user_secrets}
    secrets = [name for name in (*secret_names(objects, cluster), former_secret(cluster)) if name not in kept]
    doomed = [*companions(objects, cluster), *(objects.get("Secret", name) for name in dict.fromkeys(secrets))]
    steps = [
        step for bridge in (former.bridges.values() if former else ()) for step in spare_revisions(objects, bridge)
    ]
    return steps + [
        step
        for live in (*doomed, objects.get("ConfigMap", cluster.record))
        if live and meta.is_owned(live, cluster.name)
        for step in remove(live, "the cluster has gone back")
    ]
