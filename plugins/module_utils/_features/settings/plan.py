"""Plans the settings that running servers take with no restart, and their place in the record."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import yaml

from ..._base.data import Json, dig, flattened, name_of
from ..._base.errors import InputError
from ..._base.quantity import to_bytes
from ..._model.cluster import Cluster
from ..._model.component import Component, Group, Kind
from ..._model.kubernetes.claims import by_volume, group_claims
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.pods import runs_image, server_runs
from ..._model.record import Overlay, read_record
from ..._model.reports import Settings
from ..._model.rights import TUNNEL
from ..._model.steps import Expected, Step, Write
from ..members.manifests.files import server_configuration
from ..members.spec.configuration import MANAGED, nested
from .manifests import flags, key_of, mounted_key, spelt
from .spec import LOG_LEVEL, OPLOG_SIZE, VERBOSITY, candidates, default, is_parameter, typed

_LEAST_OPLOG_MB = 990  # For replSetResizeOplog.


@dataclass(frozen=True)
class SetLive(Step):
    pod: str
    settings: Json
    rights = TUNNEL

    @property
    def writes(self) -> list[Write]:
        return [Write("run", "SetLive", self.pod)]


@dataclass
class Changes:
    overlays: dict[str, Overlay] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def with_overlays(objects: Objects, cluster: Cluster) -> Cluster:
    """A group keeps its configuration file for as long as the record's overlay makes up the whole difference."""
    overlays, kept = read_record(objects, cluster).overlays, Json()
    for group in (group for component in cluster.present for group in component.groups if overlays):
        # Pods outlive their StatefulSet while it is recreated.
        key = mounted_key(_template(objects, cluster, group)) or next(iter(_in_use(objects, cluster, group)), "")
        if key in overlays:
            original = flattened(group.configuration) | overlays[key].original
            configuration = nested({name: value for name, value in original.items() if value is not None}, "")
            kept |= {group.statefulset: configuration} if key_of(group, configuration) == key else {}
    return cluster.having(configurations=kept)


def names_to_ask(overlays: dict[str, Overlay], objects: Objects, cluster: Cluster, group: Group) -> list[str]:
    names = candidates(group.configuration)
    for key, user in _in_use(objects, cluster, group).items():
        if key in overlays:
            names |= overlays[key].settings | overlays[key].found
        if key != key_of(group, group.configuration):
            names |= _left_out(group, _file(objects, group, user))
    return sorted(names)


def settings_unknown(
    objects: Objects, cluster: Cluster, components: Iterable[Component], seen: Collection[str]
) -> list[str]:
    """The servers that have such settings, and gave no answer."""
    overlays = read_record(objects, cluster).overlays
    return [
        pod
        for component in components
        for group in component.groups
        for pod in group.pods
        if pod not in seen and names_to_ask(overlays, objects, cluster, group)
    ]


def plan_settings(
    objects: Objects,
    cluster: Cluster,
    components: Iterable[Component],
    seen: dict[str, Settings],
    refilled: Collection[str] = (),
) -> Changes:
    """The servers judge each value before the record has it, since one that they refuse would stop their start."""
    record = read_record(objects, cluster)
    before, after, whole = dict(record.overlays), dict(record.overlays), Changes()
    for component in components:
        for group in component.groups:
            answers = {pod: seen[pod] for pod in group.pods if pod in seen}
            _check(objects, cluster, group, answers)
            found = _plan_group(objects, cluster, component, group, record.overlays, answers, refilled)
            stale = [key for key in after if key.rpartition(".")[0] == group.statefulset]
            # One that no pod mounts goes with the next write, or at once if its file is about to be used again.
            if key_of(group, group.configuration) in stale or any(after.get(k) != v for k, v in found.overlays.items()):
                after = {key: overlay for key, overlay in after.items() if key not in stale} | found.overlays
            whole.steps += found.steps
            whole.warnings += found.warnings
            if {LOG_LEVEL, VERBOSITY} <= flattened(group.configuration).keys():
                whole.warnings.append(f"In {group.statefulset}, {LOG_LEVEL} wins over {VERBOSITY}. Keep one.")
    after = {key: overlay for key, overlay in after.items() if overlay != Overlay()}
    for key, overlay in after.items():
        earlier = before.get(key, Overlay())
        if overlay.found.keys() - earlier.found.keys():
            before[key] = Overlay(earlier.settings, earlier.original, earlier.found | overlay.found, earlier.flags)
    remembered = record.note("record the values that the settings had", overlays=before)
    kept = record.having(overlays=before).note("record the settings for the servers' next start", overlays=after)
    return Changes(after, [*remembered, *whole.steps, *kept], whole.warnings)


def _plan_group(
    objects: Objects,
    cluster: Cluster,
    component: Component,
    group: Group,
    stored: dict[str, Overlay],
    answers: dict[str, Settings],
    refilled: Collection[str],
) -> Changes:
    declared, changes, wanted = candidates(group.configuration), Changes(), Json()
    present = objects.numbered("Pod", group.statefulset, cluster.name).values()
    all_answered = all(name_of(pod) in answers for pod in present if server_runs(pod))
    for key, user in _in_use(objects, cluster, group).items():
        earlier = stored.get(key, Overlay())
        unchanged = key == key_of(group, group.configuration)
        base = declared if unchanged else candidates(_file(objects, group, user))
        overlay = _overlay(group, base, earlier, answers)
        if not all_answered:  # One may still have a setting that the inventory has dropped.
            overlay = replace(overlay, found=earlier.found | overlay.found)
        changes.overlays |= {key: overlay} if key in stored or overlay != Overlay() else {}
        # What the inventory no longer has goes back to what it was.
        dropped = {name: earlier.original.get(name) for name in earlier.settings} | earlier.found
        wanted |= {name: default(name) if value is None else value for name, value in dropped.items()}
        wanted |= {OPLOG_SIZE: None} | overlay.settings | ({VERBOSITY: None} if LOG_LEVEL in declared else {})
    for pod, answer in answers.items():
        due = {
            name: value
            for name, given in sorted((wanted | declared).items())
            if given is not None and name in answer.values and not (name == OPLOG_SIZE and pod in refilled)
            if (value := typed(name, given, answer.values[name], group.path)) != answer.values[name]
        }
        if OPLOG_SIZE in due and (doubt := _doubt(objects, cluster, group, stored, due[OPLOG_SIZE], answer)):
            changes.warnings.append(f"The oplog of {pod} has {answer.values[OPLOG_SIZE]} MB, and stays so. {doubt}")
            del due[OPLOG_SIZE]
        elif OPLOG_SIZE in due:
            _check_oplog(group, pod, due[OPLOG_SIZE], answer.values[OPLOG_SIZE])
        if due:
            listed = ", ".join(f"{name} to {spelt(value)}" for name, value in due.items())
            shrinks = OPLOG_SIZE in due and due[OPLOG_SIZE] < answer.values[OPLOG_SIZE]
            text = f"set {listed} on {pod}, with no restart"
            changes.steps.append(SetLive(text, pod, due, component=component.name, irreversible=shrinks))
    return changes


def _overlay(group: Group, base: Json, earlier: Overlay, answers: dict[str, Settings]) -> Overlay:
    """What is left out of it differs from the file, and so takes a restart."""
    declared, settings, found = candidates(group.configuration), Json(), Json()
    for name, given in (_left_out(group, base) | declared).items():
        if name in declared and base.get(name) == given:
            continue
        present = next((answer.values[name] for answer in answers.values() if name in answer.values), None)
        # An arbiter has no profiler and no oplog, and starts with any value for them.
        ignored = group.kind is Kind.ARBITER and bool(answers) and not is_parameter(name)
        like = next((one for one in (present, earlier.settings.get(name), default(name)) if one is not None), 0)
        if not (present is not None or ignored or name in earlier.settings):
            continue
        value = None if given is None else typed(name, given, like, group.path)
        if present is not None or ignored or earlier.settings[name] == value:
            settings[name] = value
            if name not in base and (before := present if is_parameter(name) else default(name)) is not None:
                found[name] = earlier.found.get(name, before)
            elif name in earlier.found:
                found[name] = earlier.found[name]
    return Overlay(settings, {name: base.get(name) for name in settings}, found, flags(settings))


def _left_out(group: Group, base: Json) -> Json:
    """The defaults for what the file has, and the inventory no longer."""
    names = candidates(base).keys() - flattened(group.configuration).keys()
    return {name: default(name) for name in sorted(names) if not is_parameter(name)}


def _check(objects: Objects, cluster: Cluster, group: Group, answers: dict[str, Settings]) -> None:
    """A server of another image cannot speak for the next, and one that started with a setting has taken it."""
    for pod, answer in answers.items():
        for name in sorted(answer.refused.keys() & candidates(group.configuration).keys()):
            live = objects.get("Pod", pod) or {}
            if runs_image(live, cluster.image) and name not in flattened(_file(objects, group, live)):
                raise InputError(f"{group.path}.configuration.{name}", f"{pod} {answer.refused[name]}")


def _doubt(
    objects: Objects, cluster: Cluster, group: Group, stored: dict[str, Overlay], wanted: int, answer: Settings
) -> str:
    """A size that the inventory has had all along is no request to drop entries, and no reason to fail a deploy."""
    template = _template(objects, cluster, group)
    settled = flattened(_file(objects, group, template)) | stored.get(mounted_key(template), Overlay()).settings
    if str(settled.get(OPLOG_SIZE)) != str(wanted):
        return ""
    if wanted < _LEAST_OPLOG_MB:
        return f"MongoDB cannot resize it to {wanted} MB, so correct {OPLOG_SIZE}."
    if wanted < answer.values[OPLOG_SIZE] and cluster.name not in cluster.limits.confirm:
        return f"Raise {OPLOG_SIZE}, or drop its oldest entries with -e mongodb_confirm={cluster.name}."
    return ""


def _check_oplog(group: Group, pod: str, wanted: int, present: int) -> None:
    path = f"{group.path}.configuration.{OPLOG_SIZE}"
    if wanted < _LEAST_OPLOG_MB:
        raise InputError(
            path,
            f"the oplog of {pod} has {present} MB, and MongoDB resizes an oplog only to {_LEAST_OPLOG_MB} MB or more. "
            f"Set at least that, or {present}, or leave it out.",
        )
    if group.storage and wanted > present and wanted * 1024**2 >= to_bytes(group.storage.size):
        raise InputError(path, f"{wanted} MB would fill the volume of {group.storage.size}. Raise storage.size too.")


def plan_returning(objects: Objects, cluster: Cluster, components: Iterable[Component], seen: Json) -> list[Step]:
    """An oplog's size is on the volume, so a member that is not running may come back with another."""
    return [
        Expected(f"resize the oplog of {pod}, if it turns out to differ", SetLive("", pod, {}).writes)
        for component in components
        for group in component.groups
        if OPLOG_SIZE in candidates(group.configuration) and group.kind is not Kind.ARBITER
        for pod in group_claims(objects, cluster.layout, group.statefulset)
        if pod in group.pods and pod not in seen and objects.get("Pod", pod) is None
    ]


def restart_note(objects: Objects, cluster: Cluster, component: Component, group: Group) -> list[str]:
    """For a group whose pods are to be replaced."""
    template = _template(objects, cluster, group)
    before = flattened(_file(objects, group, template))
    after = flattened(server_configuration(cluster, component, group))
    live = read_record(objects, cluster).overlays.get(mounted_key(template), Overlay()).settings
    changed = {name for name in before | after if before.get(name) != after.get(name)} - {*MANAGED, *live}
    names = sorted(name for name in changed if name in flattened(group.configuration) or name not in after)
    why = "" if mounted_key(template) else ", whose pod template is of an earlier generation"
    return [f"a change of {', '.join(names)} takes a restart of {group.statefulset}{why}"] if before and names else []


def _template(objects: Objects, cluster: Cluster, group: Group) -> Json | None:
    template: Json | None = dig(
        objects.owned_by_name("StatefulSet", cluster.name), group.statefulset, "spec", "template"
    )
    return template


def _in_use(objects: Objects, cluster: Cluster, group: Group) -> dict[str, Json]:
    """A template or pod for each key that one mounts."""
    users = [*objects.numbered("Pod", group.statefulset, cluster.name).values(), _template(objects, cluster, group)]
    return {key: user for user in users if user and (key := mounted_key(user))}


def _file(objects: Objects, group: Group, user: Json | None) -> Json:
    name = dig(by_volume(user).get("mongodb-files"), "configMap", "name")
    files = objects.get("ConfigMap", name) if name else None
    parsed: Json = _parsed(dig(files, "data", f"{group.container}.conf", default="{}"))
    return parsed


@cache
def _parsed(text: str) -> Any:
    return yaml.safe_load(text)
