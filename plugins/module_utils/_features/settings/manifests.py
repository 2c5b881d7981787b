"""How a server that starts gets the settings that were changed after its configuration file was made.

That file never changes, and is part of the pod template. The record lists what differs from it, under a key that
stands for the file, and the pod mounts that list as flags, which win over the file.
"""

from __future__ import annotations

import json

from ..._base.data import Json, dig, digest, flattened, merged
from ..._model.cluster import Cluster
from ..._model.component import Group
from ..._model.kubernetes.claims import by_volume
from ..._model.kubernetes.container import Mount
from ..._model.record import FLAGS
from ..members.manifests.passwords import split_passwords
from ..members.manifests.scripts import SETTINGS_DIR
from ..members.spec.configuration import nested
from .spec import MODE, OPLOG_SIZE, PARAMETER, PROFILING_LEVELS, RETENTION, SAMPLE_RATE, SLOW_MS, log_component

_VOLUME = "mongodb-settings"
_OPTIONS = {
    MODE: "profile",
    SLOW_MS: "slowms",
    SAMPLE_RATE: "slowOpSampleRate",
    OPLOG_SIZE: "oplogSize",
    RETENTION: "oplogMinRetentionHours",
}


def key_of(group: Group, configuration: Json) -> str:
    return f"{group.statefulset}.{digest(flattened(split_passwords(configuration)[0]))}"


def settings_mount(cluster: Cluster, group: Group) -> Mount:
    items = [{"key": FLAGS + key_of(group, cluster.configuration(group)), "path": "flags"}]
    return _VOLUME, SETTINGS_DIR, {"configMap": {"name": cluster.record, "optional": True, "items": items}}


def mounted_key(template: Json | None) -> str:
    """Of a pod too. Empty before the third generation."""
    items = dig(by_volume(template).get(_VOLUME), "configMap", "items", default=[{"key": ""}])
    return str(items[0]["key"]).removeprefix(FLAGS)


def log_levels(settings: Json) -> Json:
    """As the parameter logComponentVerbosity."""
    levels = ((log_component(name), level) for name, level in settings.items())
    return merged(*(nested({".".join([*path, "verbosity"]): level}, "") for path, level in levels if path is not None))


def flags(settings: Json) -> str:
    lines = [f"--setParameter=logComponentVerbosity={json.dumps(levels)}"] if (levels := log_levels(settings)) else []
    for name, value in sorted(settings.items()):
        text = str(PROFILING_LEVELS.index(value)) if name == MODE else spelt(value)
        if name.startswith(PARAMETER):
            lines.append(f"--setParameter={name.removeprefix(PARAMETER)}={text}")
        elif name in _OPTIONS and value is not None:
            lines.append(f"--{_OPTIONS[name]}={text}")
    return "".join(f"{line}\n" for line in lines)


def spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
