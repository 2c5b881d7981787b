"""Takes objects out of a Helm release's stored manifests, and puts them back.

`helm uninstall` deletes whatever a manifest lists, whoever owns it now. `helm upgrade` refuses to touch an object that
the manifest lacks and that is not marked as Helm's. The rest of the release, such as a parent chart, stays Helm's.
"""

from __future__ import annotations

import re
from collections.abc import Collection

import yaml

from ...._base.data import MANAGER, Json, dig, label, name_of
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.secrets import encoded, secret_value
from ...._model.steps import Step
from .packing import packed, unpacked
from .steps import Amend

# In the same Secret, so that one write moves the documents.
_TAKEN = MANAGER + ".{cluster}"


def revisions(objects: Objects, release: str) -> list[Json]:
    return objects.select("Secret", {"owner": "helm", "name": release}) if release else []


def lists(objects: Objects, release: str, title: str) -> bool:
    return any(title in map(_title, _documents(live)) for live in revisions(objects, release))


def would_recreate(objects: Objects, release: str, cluster: str) -> bool:
    """Whether its latest revision is one that the database was taken out of."""
    latest = max(revisions(objects, release), key=lambda live: int(label(live, "version")), default=None)
    return bool(secret_value(latest, _TAKEN.format(cluster=cluster))) and label(latest, "status") != "uninstalled"


def _documents(live: Json) -> list[str]:
    return re.split(r"(?m)^(?=---\s*$)", unpacked(secret_value(live, "release"))["manifest"])


def plan_removal(objects: Objects, release: str, cluster: str, titles: Collection[str]) -> list[Step]:
    steps: list[Step] = []
    for live in revisions(objects, release):
        stored, documents = unpacked(secret_value(live, "release")), _documents(live)
        if taken := [document for document in documents if _title(document) in titles]:
            rest = "".join(document for document in documents if document not in taken)
            data = {"release": packed(stored | {"manifest": rest})}
            data[_TAKEN.format(cluster=cluster)] = packed({"manifest": "".join(taken)})
            steps.append(_amend(f"take the database out of {_revision(live)}", live, encoded(data)))
    return steps


def plan_return(objects: Objects, release: str, cluster: str, for_good: bool = False) -> list[Step]:
    """With `for_good`, the documents are forgotten instead."""
    steps, key = list[Step](), _TAKEN.format(cluster=cluster)
    for live in (one for one in revisions(objects, release) if secret_value(one, key)):
        if for_good:
            steps.append(_amend(f"forget the database's part of {_revision(live)}", live, {key: None}))
            continue
        stored = unpacked(secret_value(live, "release"))
        manifest = f"{stored['manifest'].rstrip()}\n{unpacked(secret_value(live, key))['manifest']}".lstrip()
        data = encoded({"release": packed(stored | {"manifest": manifest})})
        steps.append(_amend(f"put the database back into {_revision(live)}", live, {**data, key: None}))
    return steps


def _revision(live: Json) -> str:
    return f"revision {label(live, 'version')} of Helm release {label(live, 'name')}"


def _amend(text: str, live: Json, data: Json) -> Step:
    patch = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}, "data": data}
    return Amend(text, "Secret", name_of(live), patch)


def _title(document: str) -> str:
    parsed = yaml.load(document, yaml.BaseLoader)  # It builds only text, lists and mappings.
    return f"{dig(parsed, 'kind')} {dig(parsed, 'metadata', 'name')}"
