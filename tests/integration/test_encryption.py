"""The refills that turn encryption on and off. No server that encrypts can be run here, so nothing is encrypted."""

import pytest

from integration.harness import IMAGE, OLD_IMAGE, lab_only, long

pytestmark = [lab_only, long, pytest.mark.timeout(2400)]
# It takes the flags as Percona's server does, and refuses a volume that was made the other way.
STAND_IN = r"""#!/usr/bin/bash
[[ $1 != --help ]] || exec echo --enableEncryption
name=mongod flags=()
for flag; do
  case $flag in
    --enableEncryption) name=$flag ;;
    --encryptionKeyFile=*) [[ $(stat --format %a "${flag#*=}") == 600 ]] && key=$(<"${flag#*=}") || exit 1 ;;
    *) flags+=("$flag") ;;
  esac
done
if [[ $1 == --config ]]; then
  [[ -e /data/db/WiredTiger ]] || echo "$key" >/data/db/made-with
  [[ $(cat /data/db/made-with 2>/dev/null) == "$key" ]] || exit 1
fi
exec -a "$name" /usr/bin/mongod "${flags[@]}"
"""


def encrypted(site):
    return [site.mongo(pod, {"getCmdLineOpts": 1})["argv"][0] != "mongod" for pod in sorted(site.members())]


def test_on_and_off_beside_a_writer_and_through_kills(fresh):
    site = fresh.confined()
    site.create("ConfigMap", "stand-in", data={"mongod": STAND_IN})
    site.variables["image"] = OLD_IMAGE
    site.run()
    site.keep("before")
    # A server that runs would say that it is the Community's, so the image changes too.
    site.variables |= {"image": IMAGE, "allow_unsafe": True, "encryption": True}
    site.rs0["env"] = {"PATH": "/stand-in:/usr/bin"}
    site.rs0["volumes"] = [{"name": "stand-in", "configMap": {"name": "stand-in", "defaultMode": 0o555}}]
    site.rs0["volume_mounts"] = [{"name": "stand-in", "mountPath": "/stand-in"}]
    assert "To go ahead, set it to 'db'" in site.refused()
    with site.writer():
        site.kill_at("delete the volume of", confirm="db")
        site.expire_lock()
        site.quietly(confirm="db")
        assert encrypted(site) == [True] * 3 and site.run().changed == 0
        del site.variables["encryption"]
        site.kill_at("delete the volume of", confirm="db")
        site.expire_lock()
        site.finish(site.start(confirm="db"), seconds=900)
    assert encrypted(site) == [False] * 3 and site.run().changed == 0
    assert site.documents("rs0", "app", "kept") == [{"_id": "before"}]
    assert "encryption-key" not in str(site.all("pod")) and "db-mongodb-encryption-key" in site.all("secret")
