"""Looks at servers that somebody else started: at their processes and files, and then at what they say."""

from __future__ import annotations

import ssl
from contextlib import closing
from dataclasses import replace
from functools import partial

from ...._base import values
from ...._base.data import Json, dig, flattened, merged, name_of
from ...._base.errors import Refusal, Transient
from ...._base.threads import side_by_side
from ...._engine.run import Run
from ...._kubernetes.routes import PortForward
from ...._kubernetes.streams import read_in
from ...._kubernetes.tunnel import Tunnel
from ...._model.kubernetes.objects import Objects, title
from ...._model.kubernetes.pods import situation, statuses
from ...._model.member import Place
from ...._model.reports import Accounts, Report, State
from ...._model.spec import EXTERNAL
from ...._mongodb import inspect
from ...._mongodb.server import Login, LoginRefused, Server
from ...._mongodb.servers import present
from ...members.spec.configuration import nested
from ..plan.owners import find_resource, find_workloads, looks_like_server, pods_of
from ..plan.sighting import FILES, KEYFILE, PRESENTED, SERVED, Sighting, flag_options, modern
from ..plan.survey import Survey, arrange
from ..spec import Source

_MARK = "operatorless-found"
FIND_SERVER = r"""for process in /proc/[0-9]*; do
  { read -r name <"$process/comm"; } 2>/dev/null && [[ $name == mongo[ds] ]] || continue
  while read -r key value _; do
    case $key in Uid:) user=$value ;; Gid:) group=$value ;; esac
  done <"$process/status"
  printf '%s\0' "$0" "$name" "$user" "$group"
  cat "$process/cmdline"
  break
done
"""
# The data's folder, the mount points, and the links in that folder.
FIND_DATA = r"""cd -P "$1" || exit
printf '%s\0' "$PWD"
while read -r _ _ _ _ point _; do printf '%b\n' "${point//\\/\\0}"; done </proc/self/mountinfo
for file in * */*; do
  if [[ -L $file ]]; then printf '\0%s' "$file"; fi
done
"""
# Each argument is a path, or a variable whose value may also be in the file that NAME_FILE names.
READ = r"""for one; do
  file=${one}_FILE
  if [[ $one == */* ]]; then
    cat -- "$one"
  elif [[ ${!file-} ]]; then
    cat -- "${!file}"
  else
    printf %s "${!one-}"
  fi
  printf '\0'
done
"""
# Those of Bitnami's image, and of Docker's.
_ROOT_LOGINS = (
    ("MONGODB_ROOT_USER", "MONGODB_ROOT_PASSWORD"),
    ("MONGO_INITDB_ROOT_USERNAME", "MONGO_INITDB_ROOT_PASSWORD"),
)


def survey_of(run: Run, objects: Objects, source: Source) -> Survey:
    resource = find_resource(objects, source)
    found = _servers_of(run, objects, find_workloads(objects, source, resource), every_one=source.kind != "helm")
    if not found:
        raise Refusal(f"No pod of {source} runs mongod.")
    if source.kind == "statefulset":  # An arbiter or hidden members often have one of their own.
        hosts = [member["host"] for member in dig(found[0][1][0].report.config, "members", default=[])]
        names = {Place.of(host.partition(".")[0]).statefulset for host in hosts} - {source.name}
        found += _servers_of(
            run, objects, [one for one in objects.select("StatefulSet") if name_of(one) in names], True
        )
    return arrange(source, run.kube.namespace, resource, found)


def _servers_of(
    run: Run, objects: Objects, workloads: list[Json], every_one: bool
) -> list[tuple[Json, list[Sighting]]]:
    """Unless `every_one` must run a server, those that run none are left out."""
    found = []
    for workload in (one for one in workloads if one["spec"]["replicas"]):
        pods = pods_of(objects, workload)
        servers = side_by_side(partial(run.persist, _sight, run), pods)
        if len(pods) != workload["spec"]["replicas"]:
            raise Refusal(
                f"{title(workload)} has {len(pods)} of its {workload['spec']['replicas']} pods. Mend that first."
            )
        if all(servers):
            found.append((workload, list(filter(None, servers))))
        elif every_one or any(servers) or any(map(situation, pods)):
            pod = pods[servers.index(None)]
            reason = situation(pod) or "none was found in it, which takes bash in its container"
            raise Refusal(f"{name_of(pod)} runs no MongoDB server: {reason}. Mend that first.")
    return found


def _sight(run: Run, pod: Json) -> Sighting | None:
    for container in sorted(pod["spec"]["containers"], key=lambda one: not looks_like_server(one)):
        if words := _process(run, pod, container):
            program, user, group, executable, *arguments = words
            read = partial(_read, run, pod, container)
            options = flag_options(arguments)
            if path := options.get("config"):
                given = values.yaml_mapping(read([path])[0] or "{}", f"{path} in {name_of(pod)}")
                options = merged(modern(nested(given, path)), options)
            named = {key: path for key, path in flattened(modern(options)).items() if key in FILES}
            files = dict(zip(named, read(list(named.values())), strict=True))
            found = Sighting(pod, container, program, executable, int(user), int(group), modern(options), files)
            return replace(found, report=Report(State.ROUTER)) if program == "mongos" else _asked(run, found)
    return None


def _process(run: Run, pod: Json, container: Json) -> list[str]:
    """Nothing for a container that is not running, or has no bash."""
    if not any(one["name"] == container["name"] and "running" in one["state"] for one in statuses(pod)):
        return []
    try:
        output = read_in(run.kube, name_of(pod), container["name"], ["bash", "-c", FIND_SERVER, _MARK])
    except Transient as error:
        if error.__cause__:  # The connection failed, and not the command.
            raise
        return []
    return output.partition(f"{_MARK}\0")[2].split("\0")[:-1]


def _read(run: Run, pod: Json, container: Json, names: list[str]) -> list[str]:
    command = ["bash", "-ec", READ, "-", *(name if name.isupper() or "/" in name else f"./{name}" for name in names)]
    return read_in(run.kube, name_of(pod), container["name"], command).split("\0")[:-1] if names else []


def _login(run: Run, found: Sighting) -> Login:
    if found.auth_mode == "x509":
        return Login("", EXTERNAL, "", "")
    if key := found.files.get(KEYFILE):
        return Login("__system", "local", "".join(key.strip().removeprefix("- ").partition("\n-")[0].split()), "")
    for variables in _ROOT_LOGINS:
        user, password = (text.rstrip("\r\n") for text in _read(run, found.pod, found.container, list(variables)))
        if password:
            return Login(user or "root", "admin", password, "")
    raise Refusal(
        f"{found.name} has no keyfile, and no root password in its environment. Ours always ask for a login, so first "
        "turn authentication on where it runs now, and give the clients their passwords."
    )


def _asked(run: Run, found: Sighting) -> Sighting:
    tls = None
    if found.tls_mode != "disabled":  # Its key has just been read the same way, so there is nothing left to verify.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        try:
            present(tls, found.files.get(PRESENTED) or found.files.get(SERVED, ""))
        except ssl.SSLError as error:
            raise Refusal(
                f"The key of the certificate of {found.name} is encrypted. Give it one that is not."
            ) from error
    with (
        closing(Tunnel(PortForward(run.kube, found.name, found.port), tls, found.name)) as tunnel,
        closing(Server(found.name, tunnel.port, _login(run, found))) as server,
    ):
        try:
            return _with_data(run, _answers(server, found))
        except LoginRefused as error:
            raise Refusal(
                f"{found.name} does not accept the login that its own container has. Mend that first."
            ) from error


def _with_data(run: Run, found: Sighting) -> Sighting:
    command = ["bash", "-ec", FIND_DATA, "-", found.setting("storage.dbPath") or "/data/db"]
    path, points, *links = read_in(run.kube, found.name, found.container["name"], command).split("\0")
    return replace(found, data_path=path, mount_points=points.splitlines(), links=links)


def _answers(server: Server, found: Sighting) -> Sighting:
    found = replace(found, options=modern(server.run({"getCmdLineOpts": 1})["parsed"]))
    report = inspect.member_report(server, True, True) if found.set_name else inspect.standalone_report(server)
    if found.setting("replication.oplogSizeMB") and report.state in (State.PRIMARY, State.SECONDARY):
        # The option counts only at the first start, and a deploy would resize the oplog to it.
        actual = {"replication": {"oplogSizeMB": inspect.oplog_megabytes(server)}}
        found = replace(found, options=merged(found.options, actual))
    if found.set_name and report.state is not State.PRIMARY:
        return replace(found, report=report)
    accounts = ({one["_id"]: one for one in server.find("admin", f"system.{kind}")} for kind in ("users", "roles"))
    locks = server.find("admin", "pbmLock", {"type": {"$in": ["backup", "restore"]}}) if found.set_name else []
    return replace(
        found,
        report=report,
        accounts=Accounts(*accounts),
        sharding=inspect.sharding(server) if found.setting("sharding.clusterRole") == "configsvr" else None,
        busy=locks[0]["type"] if locks else "",
    )
