"""What all our containers share."""

from __future__ import annotations

from ..._base.data import Json, merged

# The official image's user. Any other works as well.
_POD_SECURITY = {
    "runAsNonRoot": True,
    "runAsUser": 999,
    "runAsGroup": 999,
    "fsGroup": 999,
    "fsGroupChangePolicy": "OnRootMismatch",
    "seccompProfile": {"type": "RuntimeDefault"},
}
_CONTAINER_SECURITY = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}

# A volume's name, where it is mounted, and its source.
Mount = tuple[str, str, Json]


def pod_security(options: Json) -> Json:
    return merged(_POD_SECURITY, options.get("pod_security_context", {}))


def container(name: str, image: str, command: list[str] | None, env: dict[str, Json], options: Json) -> Json:
    """`options` are the user's, whose `env` wins over ours."""
    entries = env | {key: entry for key, (entry,) in options.get("env", {}).items()}
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": options.get("image_pull_policy"),
        "command": command,
        "env": [{"name": key, **entry} for key, entry in entries.items()],
        "envFrom": options.get("env_from"),
        "resources": options.get("resources"),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": merged(_CONTAINER_SECURITY, options.get("container_security_context", {})),
    }


def volumes_of(mounts: list[Mount]) -> list[Json]:
    return [{"name": name, **source} for name, _path, source in mounts]


def mounts_of(mounts: list[Mount], writable: str = "") -> list[Json]:
    return [
        {"name": name, "mountPath": path} | ({} if "emptyDir" in source or name == writable else {"readOnly": True})
        for name, path, source in mounts
    ]
