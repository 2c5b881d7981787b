"""Runs shellcheck on every script that pods run, as the manifests hold it."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from plugins.module_utils._cluster.manifests.group import statefulset_entry
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.adoption.manifests import image_trial, replication_drop
from plugins.module_utils._features.adoption.run.survey import FIND_DATA, FIND_SERVER, READ
from plugins.module_utils._features.backups.manifests.jobs import job_scripts, probe_job
from plugins.module_utils._features.backups.manifests.throwaway import throwaway_files
from plugins.module_utils._features.backups.spec.backup import ENGINES
from plugins.module_utils._features.sites.manifests import VERSION, scout_job
from plugins.module_utils._features.tls.manifests.certificates import REFRESH_CERTIFICATE
from plugins.module_utils._kubernetes.routes import RELAY
from plugins.module_utils._model.layout import Layout
from plugins.module_utils._model.member import Fence
from plugins.module_utils._model.sites import Site
from plugins.module_utils._model.spec import GENERATION

ROOT = Path(__file__).parents[2]

# Here and not in the scripts, where even a new comment restarts users' pods. By the start of a script's name.
EXCLUDED: dict[tuple[str, int], str] = {
    ("start.sh", 2016): "A message names $HOOK_ENV_FILE.",
    ("ready.sh", 1083): "{COPROC[1]}>&- is bash's way to close the descriptor that a variable holds.",
    ("ready.sh", 2016): "$db is a field of MongoDB's hello.",
    ("hello.sh", 1083): "As in ready.sh.",
    ("hello.sh", 2016): "As in ready.sh.",
    ("agent.sh", 1007): "agent= is meant to be empty.",
    ("agent.sh", 1091): "It sources a file that it has just written.",
    ("agent.sh", 2016): "A message names $HOOK_ENV_FILE.",
    ("agent.sh", 2155): "With no password the agent cannot log in, and is started again once there is one.",
    ("mongod -c (standalone)", 2016): "$db is a field of MongoDB's command.",
    ("job.sh", 2016): "A message names $HOOK_ENV_FILE, and $db is a field of MongoDB's hello.",
    ("job.sh", 2086): "$BACKUP_RETENTION is split into its rules, which hold no wildcard.",
    ("job.sh (mongodump)", 1010): "state=done assigns a word, and ends no loop.",
    ("job.sh (mongodump)", 2206): "$private is /tmp.",
}


def scripts_in(value: object) -> Iterator[tuple[str, str]]:
    """Each *.sh of a ConfigMap, and each container's `bash -c`."""
    if isinstance(value, dict):
        yield from ((key, text) for key, text in value.items() if key.endswith(".sh"))
        if (value.get("command") or [])[1:2] == ["-c"]:
            yield f"{value['name']} -c", value["command"][2]
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from scripts_in(item)


def built() -> Iterator[tuple[str, object]]:
    for engine in ENGINES:
        backup = {"engine": engine, "storage": {"volume": {"size": "1Gi"}}}
        cluster = parse_cluster({"name": "db", "backup": backup, "monitoring": {}})
        assert cluster.backup
        yield engine, [job_scripts(cluster, cluster.backup), probe_job(cluster, cluster.backup, "probe")]
        yield "throwaway", throwaway_files(cluster.backup, "")
        home, group = cluster.home, cluster.home.groups[0]
        cluster = cluster.having(fences={home.name: Fence("token", (group.pods[0],))})
        for generation in range(1, GENERATION + 1):
            entry = statefulset_entry(cluster.with_generation(group, generation), home, group, group.size, {})
            yield f"generation {generation}", entry
    tls = {"secret_name": "own", "auto_reload": True, "client_certificates": "required"}
    vault = {"server_name": "vault", "secret": "secret/data/db", "token_secret_ref": {"name": "token"}}
    defaults = {"configuration": {"security.ldap.bind.queryPassword": "word"}}
    cluster = parse_cluster({"name": "db", "tls": tls, "encryption": {"vault": vault}, "member_defaults": defaults})
    yield "secured", statefulset_entry(cluster, cluster.home, cluster.home.groups[0], 1, {})
    tls = {"secret_name": "own", "cluster_secret_name": "members"}
    cluster = parse_cluster({"name": "db", "tls": tls}, Layout(source="helm/db"))
    yield "adopted", statefulset_entry(cluster, cluster.home, cluster.home.groups[0], 1, {})
    yield "image", image_trial(cluster, None)
    yield "standalone", replication_drop(cluster)
    yield "scout", scout_job(cluster)
    expose = {"type": "NodePort", "host": "{pod}.test", "node_port": 30000, "advertise": True}
    cluster = parse_cluster({"name": "db", "member_defaults": {"expose": expose}})
    cluster = replace(cluster, sites=(Site("east", "db", "shop", True, False, False, {}),))
    yield "site", statefulset_entry(cluster, cluster.home, cluster.home.groups[0], 1, {})
    yield "survey", {"find.sh": FIND_SERVER, "data.sh": FIND_DATA, "read.sh": READ}


def scripts() -> dict[str, str]:
    """Their names, by their text."""
    found = {REFRESH_CERTIFICATE: "REFRESH_CERTIFICATE -c", RELAY: "RELAY -c", VERSION: "VERSION -c"}  # By exec.
    for variant, manifests in built():
        for name, text in scripts_in(manifests):
            found.setdefault(text, f"{name} ({variant})")
    return found


def unreached(names: list[str]) -> Iterator[str]:
    """A script in a kind of manifest that `built` leaves out."""
    source = "".join(path.read_text() for path in (ROOT / "plugins/module_utils").rglob("*.py"))
    for file in set(re.findall(r'"(?:ba)?sh",\s*f?"[^"]*/([\w-]+\.sh)"', source)):
        if not any(name.startswith(file) for name in names):
            yield f"Pods run {file}, which no manifest in built() holds."
    if len(re.findall(r'"(?:ba)?sh",\s*"-c"', source)) > sum(" -c" in name for name in names):
        yield "Pods run a `bash -c` that no manifest in built() holds."


def problems(found: dict[str, str]) -> Iterator[str]:
    yield from unreached(list(found.values()))
    unused = set(EXCLUDED)
    for text, name in found.items():
        command = ["shellcheck", "--norc", "--shell=bash", "--format=json1", "-"]
        output = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True).stdout
        for finding in json.loads(output)["comments"]:
            code, line = finding["code"], finding["line"]
            excuses = {key for key in EXCLUDED if name.startswith(key[0]) and code == key[1]}
            unused -= excuses
            if not excuses:
                yield f"{name}, line {line}: SC{code} {finding['message']}\n    {text.splitlines()[line - 1].strip()}"
    yield from (f"{name} no longer needs SC{code} excluded." for name, code in sorted(unused))


if __name__ == "__main__":
    checked = scripts()
    if report := "\n".join(problems(checked)):
        sys.exit(report)
    print(f"shellcheck passed {len(checked)} scripts.")
