"""The init container that keeps members which a recovery gave up from coming back with their old config."""

from __future__ import annotations

from ...._base.data import Json, without_nulls
from ...._model.layout import Layout
from ...._model.member import Fence, Place
from . import scripts

_NAME = "fence"


# An init container, given a token and the names of pods. Each of them starts once more with no data.
FENCE = r"""set -eu
shopt -s nullglob
# The mark lies apart from the old data, which people will delete.
aside=/data/db/.fenced-$1 mark=/data/db/.recovered-$1
[[ " ${*:2} " == *" $POD_NAME "* && ! -e $mark ]] || exit 0
mkdir -p "$aside"
for file in /data/db/*; do
  [[ $file == */lost+found ]] || mv "$file" "$aside"
done
sync /data/db "$aside"
touch "$mark"
sync /data/db
"""


def fenced(spec: Json, fence: Fence, statefulset: str, layout: Layout) -> Json:
    """A pod spec in which members that a recovery left behind cannot come back with their old config."""
    others = [item for item in spec.get("initContainers") or [] if not _is_fence(item)]
    if any(Place.of(pod).statefulset == statefulset for pod in fence.pods):
        return spec | {"initContainers": [_fence_container(fence, spec["containers"][0], layout), *others]}
    return spec | {"initContainers": others} if spec.get("initContainers") else spec


def fence_in(spec: Json) -> Fence:
    return next(
        (Fence.of(item["command"][4:]) for item in spec.get("initContainers") or [] if _is_fence(item)), Fence()
    )


def _is_fence(container: Json) -> bool:
    return (container.get("command") or [])[3:4] == [_NAME]


def _fence_container(fence: Fence, server: Json, layout: Layout) -> Json:
    shared = {key: server.get(key) for key in ("image", "imagePullPolicy", "resources", "securityContext")}
    return {
        "name": _NAME,
        "command": ["bash", "-c", scripts.at_path(FENCE, layout), _NAME, fence.token, *fence.pods],
        "env": [{"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "volumeMounts": [layout.data_mount],
        **without_nulls(shared),
    }
