"""A script before mongod that stands in for a server that encrypts, since none can be run here."""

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


def with_stand_in(site):
    site.create("ConfigMap", "stand-in", data={"mongod": STAND_IN})
    site.variables |= {"allow_unsafe": True, "encryption": True}
    site.rs0["env"] = {"PATH": "/stand-in:/usr/bin"}
    site.rs0["volumes"] = [{"name": "stand-in", "configMap": {"name": "stand-in", "defaultMode": 0o555}}]
    site.rs0["volume_mounts"] = [{"name": "stand-in", "mountPath": "/stand-in"}]
    return site


def encrypted(site):
    return [site.mongo(pod, {"getCmdLineOpts": 1})["argv"][0] != "mongod" for pod in sorted(site.members())]
