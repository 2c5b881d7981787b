"""Connection Secrets, with the keys and labels that MongoDB's operator gives them."""

from __future__ import annotations

from urllib.parse import quote

from .._base.data import Json, name_of
from .._base.errors import InputError
from .._features.accounts.plan.passwords import referenced_password
from .._model.kubernetes import meta
from .._model.kubernetes.objects import Objects, ensure, remove
from .._model.kubernetes.secrets import encoded
from .._model.steps import Step
from .model import Connection, Deployment


def owner_of(spec: Deployment, project_id: str) -> str:
    """Apart from a self-hosted cluster's, and from a namesake's in another project. A label holds 63 characters."""
    return f"{spec.name[:38]}.{project_id}"


def plan_secrets(spec: Deployment, project_id: str, strings: Json, objects: Objects, owned: list[Json]) -> list[Step]:
    """`strings` are the cluster's connection strings, and `owned` the Secrets that it has now."""
    owner, connections = owner_of(spec, project_id), () if spec.absent else spec.connections or ()
    labels = meta.owner_labels(owner) | {
        "atlas.mongodb.com/type": "credentials",
        "atlas.mongodb.com/project-id": project_id,
        "atlas.mongodb.com/cluster-name": spec.name.lower()[:63].rstrip("-"),
    }
    steps: list[Step] = []
    for connection in connections:
        data = encoded(_values(connection.username, _password(connection, objects), strings))
        steps += ensure(objects, owner, meta.resource("Secret", connection.secret, labels, type="Opaque", data=data))
    wanted = {connection.secret for connection in connections}
    reason = "its deployment is absent" if spec.absent else "its user is no longer listed"
    return steps + [step for live in owned if name_of(live) not in wanted for step in remove(live, reason)]


def _password(connection: Connection, objects: Objects) -> str:
    if connection.password_ref is None:
        return connection.password
    (name, key), path = connection.password_ref, f"{connection.path}.password_secret_ref"
    if name == connection.secret:
        raise InputError(path, f"{name} is the connection Secret itself. Keep the password in another.")
    return referenced_password(objects, name, key, path)


def _values(username: str, password: str, strings: Json) -> dict[str, str]:
    login = f"://{quote(username, safe='')}:{quote(password, safe='')}@"
    uris = {"Standard": strings.get("standard"), "StandardSrv": strings.get("standardSrv")}
    private = [(strings["private"], strings.get("privateSrv"), None)] if strings.get("private") else []
    private += [
        (item.get("connectionString"), item.get("srvConnectionString"), item.get("srvShardOptimizedConnectionString"))
        for item in strings.get("privateEndpoint", [])
    ]
    uris |= {"Private": None, "PrivateSrv": None}
    for index, (plain, srv, shard) in enumerate(private):
        suffix = index or ""
        uris |= {f"Private{suffix}": plain, f"PrivateSrv{suffix}": srv, f"PrivateShard{suffix}": shard}
    embedded = {f"connectionString{key}": (uri or "").replace("://", login, 1) for key, uri in uris.items()}
    return {"username": username, "password": password, **embedded}
