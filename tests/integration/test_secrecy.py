"""Every playbook of a cluster runs with -vvv --diff on one that has every kind of secret, and shows none."""

import json
import re
from pathlib import Path

import pytest

from integration.harness import lab_only, long
from integration.shop import assert_stocked, stock, with_backups
from integration.stand_in import with_stand_in

pytestmark = [lab_only, long, pytest.mark.timeout(3600)]
ELSEWHERE = {"atlas", "discover", "adopt"}  # Their own tests look for secrets.
PLAYBOOKS = {path.stem for path in (Path(__file__).parents[2] / "playbooks").glob("*.yml")} - ELSEWHERE
USERS = [{"name": "CN=orders,OU=shop", "db": "$external", "roles": ["read@app"]}, {"name": "app", "roles": ["root"]}]


def test_no_playbook_shows_a_secret(fresh):
    site, played = with_stand_in(with_backups(fresh.confined(), "mongodump")), set()
    site.variables |= {"tls": {"member_auth": "x509", "client_certificates": "required"}, "users": USERS}

    def play(playbook, *arguments, fails=False, **options):
        played.add(playbook)
        site.quietly("--check", *arguments, playbook=playbook, **options)
        return site.quietly(*arguments, playbook=playbook, fails=fails, seconds=900, **options).output

    site.rs0["configuration"] = {"net.tls.certificateKeyFilePassword": "the first password"}
    assert "the first password" not in play("deploy") and "the first password" in site.secret_values()
    site.rs0["configuration"] = {"net.tls.certificateKeyFilePassword": "the second password"}
    planned = play("plan")
    plans = {"mongodb_plans": {"db": {"id": re.search(r"plan (\w+):", planned)[1]}}}
    assert "the second password" not in planned + play("apply", f"--extra-vars={json.dumps(plans)}")

    stock(site)
    play("backup")
    play("backups")
    assert "enableEncryption" in play("drill", fails=True)  # Its servers have no stand-in.
    site.mongo("rs0", {"drop": "orders"}, "shop")
    play("restore", restore_from="latest", confirm="db")

    secondary = min(site.members().keys() - {site.primary()})
    play("restart", members=secondary)
    play("resync", members=secondary, confirm="db")
    play("switchover", members=secondary)
    play("rotate", rotate="passwords", rotate_users="app", rotate_overlap=1)
    play("rotate", rotate="certificates")
    site.kubectl("delete", "secret", "db-ca-cert", "db-ssl", "db-admin-connection")
    play("recover", recover="credentials", confirm="db")
    assert_stocked(site)
    play("status")
    play("diagnose", diagnose_to=site.folder / "bundle")
    play("destroy", confirm="db", destroy_volumes=True, deletion_protection=False)
    assert played == PLAYBOOKS
