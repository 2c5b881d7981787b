"""How planners see a namespace, and the step that makes one object what we want."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from ..._base.data import Json, by_name, dig, digest, is_terminating, label, merged, name_of, without_nulls
from ..._base.errors import InputError, Refusal
from ..steps import Apply, Delete, Patch, Step
from . import meta
from .admission import without_rewrites
from .compare import canonical, differences
from .secrets import secret_value

_IMMUTABLE = {
    "StatefulSet": ("spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"),
    "Deployment": ("spec.selector",),
    "Service": ("spec.clusterIP",),
    "Secret": ("type",),
    "PersistentVolumeClaim": ("spec.accessModes", "spec.storageClassName"),
}
# Compared directly, or through a stamp of their own. A Secret's data must not show even as a hash.
_UNSTAMPED = {
    "data": None,
    "spec": dict.fromkeys(("template", "replicas", "volumeClaimTemplates", "podManagementPolicy")),
}


class Objects(ABC):
    """A namespace at one moment."""

    @abstractmethod
    def get(self, kind: str, name: str) -> Json | None: ...

    @abstractmethod
    def select(self, kind: str, labels: Mapping[str, str] | None = None) -> list[Json]: ...

    @abstractmethod
    def select_if_allowed(self, kind: str, labels: Mapping[str, str] | None = None) -> list[Json] | None:
        """None if this account may not list that kind."""

    def may_read(self, kind: str, name: str) -> bool:
        return True

    def may_exec(self) -> bool:
        return True

    def is_fixed_in_size(self, claim: Json, size: int) -> bool:
        """Whether its class keeps a bound claim from growing."""
        classes = by_name(self.select_if_allowed("StorageClass") or [])
        its_class = classes.get(dig(claim, "spec", "storageClassName"))
        return its_class is not None and not its_class.get("allowVolumeExpansion")

    def kubelet_answers(self, pod: Json) -> bool:
        """Finding out that it does not takes a long time."""
        return True

    def get_if_allowed(self, kind: str, name: str) -> Json | None:
        return self.get(kind, name) if self.may_read(kind, name) else None

    def serves(self, kind: str) -> bool:
        """Whether the API server knows this kind, which another project defines."""
        return True

    def owned(self, kind: str, owner: str) -> list[Json]:
        return [live for live in self.select(kind, meta.owner_labels(owner)) if meta.is_owned(live, owner)]

    def owned_by_name(self, kind: str, owner: str) -> dict[str, Json]:
        return by_name(self.owned(kind, owner))

    def numbered(self, kind: str, stem: str, owner: str | None = None) -> dict[str, Json]:
        """Those called STEM-NUMBER, as a StatefulSet's pods and claims are."""
        return self._by_stem(kind, owner).get(stem, {})

    def _by_stem(self, kind: str, owner: str | None) -> dict[str, dict[str, Json]]:
        found: dict[str, dict[str, Json]] = {}
        for live in self.select(kind, meta.owner_labels(owner) if owner else None):
            stem, _hyphen, number = name_of(live).rpartition("-")
            if number.isdigit():
                found.setdefault(stem, {})[name_of(live)] = live
        return found


class Frozen(Objects):
    """One that never changes, and so sorts its objects once for all shards."""

    def __init__(self) -> None:
        self._stems: dict[tuple[str, str | None], dict[str, dict[str, Json]]] = {}
        self._owned: dict[tuple[str, str], dict[str, Json]] = {}

    def _by_stem(self, kind: str, owner: str | None) -> dict[str, dict[str, Json]]:
        if (kind, owner) not in self._stems:
            self._stems[kind, owner] = super()._by_stem(kind, owner)
        return self._stems[kind, owner]

    def owned_by_name(self, kind: str, owner: str) -> dict[str, Json]:
        if (kind, owner) not in self._owned:
            self._owned[kind, owner] = super().owned_by_name(kind, owner)
        return self._owned[kind, owner]


class Foreseen(Frozen):
    """The namespace as earlier steps will have left it."""

    def __init__(self, base: Objects, replaced: Iterable[Json], removed: Iterable[Json] = ()) -> None:
        super().__init__()
        self._base = base
        self._replaced = {(item["kind"], name_of(item)): item for item in replaced}
        self._hidden = {(item["kind"], name_of(item)) for item in removed} | self._replaced.keys()

    def get(self, kind: str, name: str) -> Json | None:
        return self._replaced.get((kind, name)) if (kind, name) in self._hidden else self._base.get(kind, name)

    def select(self, kind: str, labels: Mapping[str, str] | None = None) -> list[Json]:
        kept = [item for item in self._base.select(kind, labels) if (kind, name_of(item)) not in self._hidden]
        return kept + [item for item in self._replaced.values() if item["kind"] == kind and matches(item, labels)]

    def select_if_allowed(self, kind: str, labels: Mapping[str, str] | None = None) -> list[Json] | None:
        return self._base.select_if_allowed(kind, labels)

    def may_exec(self) -> bool:
        return self._base.may_exec()

    def is_fixed_in_size(self, claim: Json, size: int) -> bool:
        return self._base.is_fixed_in_size(claim, size)

    def may_read(self, kind: str, name: str) -> bool:
        return self._base.may_read(kind, name)

    def serves(self, kind: str) -> bool:
        return self._base.serves(kind)


def foresee(objects: Objects, steps: Iterable[Step]) -> Objects:
    """An object's patches are merged into it together, since the record gets one for each user."""
    written: dict[tuple[str, str], Json] = {}
    patches: dict[tuple[str, str], list[Json]] = {}
    for step in steps:
        if isinstance(step, Apply):
            written[key := (step.wanted["kind"], name_of(step.wanted))] = merged(step.live or {}, step.wanted)
            patches.pop(key, None)
        elif isinstance(step, Patch):
            patches.setdefault((step.kind, step.name), []).append(step.patch)
    for key, listed in patches.items():
        if live := written.get(key) or objects.get(*key):
            written[key] = without_nulls(merged(live, *listed))
    return Foreseen(objects, written.values())


def matches(live: Json, labels: Mapping[str, str] | None) -> bool:
    return all(label(live, key) == value for key, value in (labels or {}).items())


def title(resource: Json) -> str:
    return f"{resource['kind']} {name_of(resource)}"


def require_owned(live: Json, owner: str) -> None:
    if meta.is_owned(live, owner):
        return
    controllers = [ref for ref in dig(live, "metadata", "ownerReferences", default=[]) if ref.get("controller")]
    if controllers:
        other = f"{controllers[0]['kind']} {controllers[0]['name']}"
    else:
        found = ", ".join(f"{key}={label(live, key) or '(none)'}" for key in meta.owner_labels(owner))
        other = f"someone else ({found})"
    advice = "Use another name, or remove it."
    advice += " If it runs MongoDB, the adopt playbook can take it over." if live["kind"] == "StatefulSet" else ""
    raise Refusal(f"{title(live)} exists and belongs to {other}, not to '{owner}'. {advice}")


def require_not_anothers(live: Json, owner: str) -> None:
    """For what a controller makes or finds by name, as a StatefulSet does a claim that was restored with no labels."""
    for key, value in meta.owner_labels(owner).items():
        if label(live, key) not in ("", value):
            raise Refusal(
                f"{title(live)} has the label {key}={label(live, key)}, so it is not cluster {owner}'s. "
                f"If it is, set that label to {value}."
            )


def creation(wanted: Json) -> Apply:
    return Apply(f"create {title(wanted)}", _stamped(wanted), None)


def _stamped(wanted: Json) -> Json:
    """The stamp reveals a field that we no longer ask for, which no comparison of our fields would."""
    stamp = digest(canonical(merged(wanted, _UNSTAMPED)) | {"keys": sorted(wanted.get("data", {}))})
    return merged(wanted, {"metadata": {"annotations": {meta.APPLIED: stamp}}})


def ensure(objects: Objects, owner: str, wanted: Json) -> list[Apply]:
    live = objects.get(wanted["kind"], name_of(wanted))
    if live is None:
        return [creation(wanted)]
    wanted = _stamped(wanted)
    require_owned(live, owner)
    if is_terminating(live):
        raise Refusal(f"{title(live)} is being deleted. Run again once it is gone.")
    changed = without_rewrites(differences(wanted, live), live)
    if not changed:
        return []
    frozen = ("data",) if live.get("immutable") else _IMMUTABLE.get(wanted["kind"], ())
    for path in changed:
        if path.startswith(frozen):
            raise Refusal(f"{title(live)}: {path} cannot be changed once the object exists.")
    if any(path.startswith("spec.template") for path in changed):
        return [Apply(f"update {title(live)}: its pods need replacing", wanted, live, new_pods=True)]
    fields = sorted({_field(path) for path in changed if not path.endswith(meta.APPLIED)})
    return [Apply(f"update {title(live)}: {', '.join(fields) or 'fields no longer set'}", wanted, live)]


def remove(live: Json, reason: str, **cost: Any) -> list[Delete]:
    return [] if is_terminating(live) else [Delete(f"delete {title(live)}: {reason}", live, **cost)]


def _field(path: str) -> str:
    head, _dot, rest = path.partition(".")
    return rest.partition(".")[0].partition("[")[0] if head in ("spec", "metadata") else path


def require_secret(objects: Objects, name: str, keys: tuple[str, ...], path: str) -> Json:
    live = objects.get("Secret", name)
    if live is None:
        raise InputError(path, f"there is no Secret {name} in the namespace. Create it first.")
    for key in keys:
        if not secret_value(live, key):
            raise InputError(path, f"Secret {name} has no key {key}. Its keys: {', '.join(live.get('data', {}))}.")
    return live
