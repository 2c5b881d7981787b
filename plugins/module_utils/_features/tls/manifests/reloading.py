"""The container that has a server load a renewed certificate between runs."""

from __future__ import annotations

from ...._base.data import Json, merged, without_nulls
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes.container import Mount, container, mounts_of
from ...._model.spec import MANAGER_USER

RELOADER_CONTAINER, RELOADER_PORT = "certificate", 9217
UNLOADED_METRIC = "operatorless_mongodb_certificate_unloaded"
_RENEWED_DIR, _MANAGER_DIR = "/etc/operatorless/renewed", "/etc/operatorless/manager"
_SCRIPT_PATH = "/etc/operatorless/files/certificate.sh"
# Only mongosh needs that much, for a few seconds at each renewal.
_RESOURCES = {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"memory": "512Mi"}}

CHECKS = r"""names() {
  openssl x509 -in "$1" -noout -ext subjectAltName | tail --lines +2 | tr -d ' ' | tr , '\n' | sort --unique
}

membership() {
  local line
  openssl x509 -in "$1" -noout -subject -nameopt sep_multiline,sname,esc_ctrl | while read -r line; do
    if [[ $line =~ ^(O|OU|DC)= ]]; then echo "$line"; fi
  done | sort --unique
}

# usage: signs CA PEM OPTION...
signs() {
  openssl verify -trusted <(echo "$1") -partial_chain -untrusted "$2" "${@:3}" "$2" 2>&1
}

# usage: defect PEM DEPLOYED_FOLDER
# Says why the key and certificate in PEM cannot be served in place of the deployed ones, or nothing.
# Another CA does not count even once it is in ca.crt: only deploy knows when everybody trusts it.
defect() {
  local key cas ca said='' old=$2/tls.crt
  key=$(openssl pkey -in "$1" -passin pass: -pubout 2>/dev/null)
  if [[ ! $key || $key != "$(openssl x509 -in "$1" -noout -pubkey 2>/dev/null)" ]]; then
    echo 'tls.key is not the unencrypted key of tls.crt'
  elif [[ $(comm -23 <(names "$old") <(names "$1")) ]]; then
    echo 'it lacks a name that the deployed one has'
  elif [[ $(membership "$1") != "$(membership "$old")" ]]; then
    echo 'its O, OU and DC are not those of the deployed one'
  else
    cas=$(<"$2/ca.crt")
    while [[ $cas == *'-----END CERTIFICATE-----'* ]]; do
      ca=${cas%%-----END CERTIFICATE-----*}'-----END CERTIFICATE-----' cas=${cas#*-----END CERTIFICATE-----}
      signs "$ca" "$old" -no_check_time >/dev/null || continue
      said=$(signs "$ca" "$1" -purpose sslserver && signs "$ca" "$1" -purpose sslclient) && return
    done
    echo "it does not verify against the deployed CA: ${said//$'\n'/; }"
  fi
}

"""
_SCRIPT = (
    r"""#!/usr/bin/env bash
# usage: certificate.sh choose | watch PORT [METRICS_PORT]
set -uo pipefail
umask 077
private=/run/operatorless deployed=/etc/operatorless/tls renewed=/etc/operatorless/renewed
export HOME=/tmp/certificate

"""
    + CHECKS
    + r"""# usage: take CALLER
# Makes the Secret's content the server's file, or says why not.
take() {
  local reason candidate=$private/candidate.$1
  # One version of the Secret, though the kubelet may be replacing it.
  (cd -P $renewed/..data && cat tls.key && echo && cat tls.crt) >"$candidate" 2>/dev/null
  reason=$(defect "$candidate" $deployed)
  [[ ! $reason ]] || { echo "$reason"; return 1; }
  cp "$candidate" $private/renewed.pem && mv "$candidate" $private/tls.pem
}

# As the server starts. The deployed certificate may have expired long ago.
choose() {
  local reason
  reason=$(take start) && return
  echo "The renewed certificate is not loaded: $reason."
  [[ ! -f $private/renewed.pem || $(defect $private/renewed.pem $deployed) ]] || cp $private/{renewed,tls}.pem
}

fingerprint() {
  openssl x509 -noout -fingerprint -sha256 2>/dev/null
}

served() {
  timeout 5 openssl s_client -connect "localhost:$1" -cert $private/tls.pem -cert_chain $private/tls.pem \
    </dev/null 2>/dev/null | fingerprint
}

publish() {
  printf '# TYPE METRIC gauge\nMETRIC %s\n' "$1" >$HOME/metrics.new && mv $HOME/metrics.new $HOME/public/metrics
}

# It never exits by itself, because that would make the member unready.
watch() {
  local version settled='' present reason said='' listener=''
  trap 'exit 0' TERM
  mkdir -p $HOME/public
  publish 0
  while :; do
    if [[ ${2-} && -f $private/tls.pem ]] && ! kill -0 "$listener" 2>/dev/null; then
      (cd $HOME/public && exec openssl s_server -quiet -WWW -accept "$2" -cert $private/tls.pem &>/dev/null) &
      listener=$!
    fi
    version=$(readlink $renewed/..data)
    # Once for each version, so that it never undoes what deploy has loaded since.
    if [[ $version != "$settled" ]] && present=$(served "$1"); then
      if [[ $present == "$(fingerprint 2>/dev/null <$renewed/tls.crt)" ]]; then
        settled=$version said=''
        publish 0
        echo 'The server has the latest certificate.'
      elif reason=$(take watch && PORT=$1 timeout 120 mongosh --nodb --norc --quiet "${0%.sh}.js" 2>&1); then
        publish 1
      else
        publish 1
        [[ $reason == "$said" ]] || echo "The renewed certificate is not loaded: $reason."
        said=$reason
      fi
    fi
    sleep 5 &
    wait $!
  done
}

"$@"
""".replace("METRIC ", f"{UNLOADED_METRIC} ")
)
# The server's own certificate is not checked, because it may have expired. The connection stays inside the pod.
_ROTATE = r"""const read = path => require('fs').readFileSync(path, 'utf8');
const tls = 'tls=true&tlsAllowInvalidCertificates=true&tlsCertificateKeyFile=/run/operatorless/tls.pem';
const mongo = new Mongo(`mongodb://localhost:${process.env.PORT}/?directConnection=true&${tls}`);
mongo.setReadPref('nearest');
LOGIN;
mongo.getDB('admin').runCommand({rotateCertificates: 1});
"""
_BY_KEYFILE = (
    r"mongo.getDB('local').auth('__system', read('/run/operatorless/keyfile').split('\n')[0].replace(/[\s-]/g, ''))"
)
_BY_CERTIFICATE = "mongo.getDB('$external').auth({mechanism: 'MONGODB-X509'})"
_AS_MANAGER = f"mongo.getDB('admin').auth('{MANAGER_USER}', read('{_MANAGER_DIR}/password'))"

# A part of the server's start script.
CHOOSE_CERTIFICATE = f"""command -v mongosh >/dev/null ||
  fail 'The image has no mongosh, which mongodb_tls.auto_reload needs.'
bash {_SCRIPT_PATH} choose
"""


def reloader_files(cluster: Cluster, component: Component) -> dict[str, str]:
    login = _AS_MANAGER if not component.is_replset else _BY_CERTIFICATE if cluster.sends_x509 else _BY_KEYFILE
    return {"certificate.sh": _SCRIPT, "certificate.js": _ROTATE.replace("LOGIN", login)}


def renewed_mount(cluster: Cluster) -> Mount:
    """Optional, so that a pod starts with the deployed certificate while that Secret is gone."""
    return "mongodb-renewed", _RENEWED_DIR, {"secret": {"secretName": cluster.tls.secret_name, "optional": True}}


def reloader_sidecar(
    cluster: Cluster, component: Component, options: Json, shared: list[Mount]
) -> tuple[Json, list[Mount]]:
    """With the mounts that the server does not have."""
    own: list[Mount] = []
    if not component.is_replset:
        own.append(
            ("mongodb-manager", _MANAGER_DIR, {"secret": {"secretName": cluster.manager_secret, "optional": True}})
        )
    ports = [{"name": RELOADER_CONTAINER, "containerPort": RELOADER_PORT}] if cluster.monitoring else []
    command = ["bash", _SCRIPT_PATH, "watch", str(component.port), *(str(port["containerPort"]) for port in ports)]
    made = container(RELOADER_CONTAINER, cluster.image, command, {}, merged({"resources": _RESOURCES}, options))
    return without_nulls(made | {"ports": ports or None, "volumeMounts": mounts_of(shared + own)}), own
