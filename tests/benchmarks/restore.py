"""A backup and a restore, beside the engine's own tool in a bare Job."""

import os
import re
import secrets

from benchmarks.measuring import LONG_ROUNDS, interleaved, new_site, peak_megabytes, say, show
from integration.harness import eventually, replset
from integration.shop import count, load, with_backups
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.backups.manifests.jobs import job

MEGABYTES = (200, 2000)
# The keyfile is base64, which a URI must escape.
ESCAPE = r"key=$(</etc/operatorless/access/password); key=${key//+/%2B}; key=${key//\//%2F}; key=${key//=/%3D}; "
URI = "mongodb://$MONGODB_USER:$key@$MONGODB_HOSTS/?$MONGODB_OPTIONS"
TOOLS = {
    "mongodump": {
        "backup": f'mongodump --uri "{URI}" --oplog --gzip --archive=/backups/bare.gz',
        "restore": f'mongorestore --uri "{URI}" --oplogReplay --drop --gzip --archive=/source/bare.gz',
    },
    "pbm": {
        "backup": f'PBM_MONGODB_URI="{URI}" pbm backup --wait',
        "restore": f'PBM_MONGODB_URI="{URI}" pbm restore --yes --wait BACKUP',
    },
}


def bare(site, task, backup=""):
    """Our Job's mounts and login, with the tool as its whole command."""
    cluster, name = parse_cluster(site.variables | {"name": site.name}), f"bare-{secrets.token_hex(3)}"
    pod = job(cluster, cluster.backup, name, [task], None, False)["spec"]["template"]["spec"]
    script = ESCAPE + TOOLS[site.kind][task].replace("BACKUP", backup)
    pod["containers"] = [pod["containers"][0] | {"command": ["bash", "-c", script]}]
    site.create("Pod", name, spec=pod)
    eventually(lambda: site.get("pod", name)["status"]["phase"] in ("Succeeded", "Failed"), 1800)
    assert site.get("pod", name)["status"]["phase"] == "Succeeded", site.kubectl("logs", name)


def restore():
    for kind in ["mongodump", *(["pbm"] if os.environ.get("LAB_PBM_DIR") else [])]:
        with new_site(replsets=[replset(size=1, storage={"size": "30Gi"})]) as site:
            with_backups(site, kind).variables["backup"]["storage"]["volume"]["size"] = "30Gi"
            site.run()
            _measure(site)


def _measure(site):
    say(f"{site.kind}, one member")
    asked = ["--extra-vars=mongodb_confirm=db mongodb_restore_skip=way_back"]
    for megabytes in MEGABYTES:
        site.mongo("rs0", {"dropDatabase": 1}, "bulk")
        load(site, megabytes)
        peaks = [peak_megabytes(site, playbook="backup")]
        peaks.append(peak_megabytes(site, *asked, playbook="restore", restore_from="latest"))
        assert count(site) == megabytes * 10
        show(f"  the control host's memory with {megabytes} MB: backup", peaks[:1], "MB")
        show(f"  the control host's memory with {megabytes} MB: restore", peaks[1:], "MB")
    backups = {"tool": lambda: bare(site, "backup"), "ours": lambda: site.run(playbook="backup")}
    times = interleaved(backups, LONG_ROUNDS)
    show("  backup: the bare tool", times["tool"])
    show("  backup: the playbook", times["ours"], beside=("the tool", times["tool"]))
    name = re.search(r"backup (\S+) is done", site.run(playbook="backup").output)[1]

    def tool():
        if site.kind == "pbm":  # Its user may write to the data only during a restore of ours.
            site.mongo("rs0", {"grantRolesToUser": "operatorless-backup", "roles": ["__system"]})
        bare(site, "restore", name)

    times = interleaved(
        {"tool": tool, "ours": lambda: site.run(*asked, playbook="restore", restore_from=name)}, LONG_ROUNDS
    )
    show("  restore: the bare tool", times["tool"])
    show("  restore: the playbook", times["ours"], beside=("the tool", times["tool"]))
