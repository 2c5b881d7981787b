"""What runs inside the containers. Constants, because Ansible ships only Python files with a module."""

from __future__ import annotations

from ...._base.data import Json
from ...._model.layout import DEFAULT_LAYOUT, Layout
from ...hooks.manifests import RUN_HOOK

FILES_DIR = "/etc/operatorless/files"
KEYFILE_DIR = "/etc/operatorless/keyfile"
TLS_DIR = "/etc/operatorless/tls"
CLUSTER_TLS_DIR = "/etc/operatorless/cluster-tls"
ADOPTION_DIR = "/etc/operatorless/adoption"
WITNESSES_DIR = "/etc/operatorless/witnesses"
SETTINGS_DIR = "/etc/operatorless/settings"
PRIVATE_DIR = "/run/operatorless"
CLUSTER_PEM = f"{PRIVATE_DIR}/cluster.pem"

_START_FUNCTIONS = (
    r"""#!/usr/bin/env bash
# usage: start.sh mongod|mongos [--hook SECONDS] [--fit-cache] [--fit-oplog]
set -euo pipefail
server=$1 private=/run/operatorless flags=()
shift

"""
    + RUN_HOOK
    + r"""# MongoDB's own formula, from the container's limit instead of the node's memory.
fit_cache() {
  local megabytes=$(((MONGODB_MEMORY_MB - 1024) / 2))
  ((megabytes > 256)) || megabytes=256
  flags+=("$(printf -- '--wiredTigerCacheSizeGB=%d.%03d' $((megabytes / 1024)) $((megabytes % 1024 * 1000 / 1024)))")
}

# The smallest default oplog, 990 MB, would fill a small volume.
fit_oplog() {
  local blocks block_size
  read -r blocks block_size <<<"$(stat --file-system --format '%b %S' /data/db)"
  local quarter=$((blocks * block_size / 1048576 / 4))
  ((quarter >= 990)) || flags+=("--oplogSize=$quarter")
}

"""
)
FIT_ALLOCATOR = r"""# usage: fit_allocator KERNEL SERVER
# Images turn glibc's rseq off, so that tcmalloc can have per-CPU caches. Those crash on Linux 6.19 to 7.0.13, and
# some releases of MongoDB refuse to have them on any later kernel either.
fit_allocator() {
  [[ ${GLIBC_TUNABLES-} == *glibc.pthread.rseq=0* && $1 =~ ^([0-9]+)\.([0-9]+)\.?([0-9]*) ]] || return 0
  local kernel=$((10#${BASH_REMATCH[1]} * 1000000 + 10#${BASH_REMATCH[2]} * 1000 + 10#0${BASH_REMATCH[3]}))
  ((kernel >= 6019000)) || return 0
  if ((kernel <= 7000013)) || ! "$2" --version &>/dev/null; then
    export GLIBC_TUNABLES=${GLIBC_TUNABLES//glibc.pthread.rseq=0/glibc.pthread.rseq=1}
  fi
}

"""
_REQUIRE_OPENSSL = r"""if [[ -d /etc/operatorless/tls ]] && ! openssl version &>/dev/null; then
  fail 'The image has no openssl, which the readiness probe needs for TLS. Use an image that has it.'
fi
"""
_READ_FLAGS = r"""# What was changed on the running servers since the configuration file was made.
[[ ! -s /etc/operatorless/settings/flags ]] || mapfile -t flags </etc/operatorless/settings/flags
"""
_START_STEPS = r"""variables=()
command -v "$server" >/dev/null || fail "The image has no $server on its PATH."
trap 'exit 143' TERM
while (($#)); do
  case $1 in
    --hook) run_hook "$2"; shift ;;
    --fit-cache) fit_cache ;;
    --fit-oplog) fit_oplog ;;
  esac
  shift
done

# The server refuses a keyfile that its group can read, as every mounted Secret's group can.
(
  umask 077
  cat /etc/operatorless/keyfile/mongodb-key >$private/keyfile
  if [[ -d /etc/operatorless/tls ]]; then
    { cat /etc/operatorless/tls/tls.key && echo && cat /etc/operatorless/tls/tls.crt; } >$private/tls.pem
  fi
)
set -- "$(command -v "$server")" --config "/etc/operatorless/files/$server.conf" "${flags[@]}"
((${#variables[@]} == 0)) || export "${variables[@]}"
"""
JOIN_CLUSTER_PEM = r"""(
  umask 077
  cd -P /etc/operatorless/cluster-tls/..data
  { cat tls.key && echo && cat tls.crt; } >$private/cluster.pem
)
"""
# A wrong folder would start as an empty member. Once the adoption has ended, new members must.
REQUIRE_DATA = r"""if [[ -e /etc/operatorless/adoption/adoption && ! -e /data/db/WiredTiger ]]; then
  fail 'The volume holds no data, and until the adoption has ended, no member starts without.'
fi
"""

_AWAIT_WITNESS = r"""# Alone, this site could elect a second primary, if another was recovered without it.
witnessed() {
  local address list=/etc/operatorless/witnesses/addresses
  [[ -e /data/db/WiredTiger && -s $list ]] || return 0
  for address in $(<$list); do
    timeout 8 bash /etc/operatorless/files/hello.sh "${address##*:}" TRANSPORT "${address%:*}" &>/dev/null && return 0
  done
  return 1
}
witnessed || echo 'Waiting for another member to answer. If the other sites are lost, mark them absent and deploy.'
until witnessed; do sleep 2; done
"""

_AWAIT_OWN_ADDRESS = r"""# The server dials its address to find itself in the config, and only once.
await_own_address() {
  local key deadline=$((SECONDS + 120))
  key=$(openssl rand -hex 32) || return 0
  openssl s_server -accept "$1" -nocert -psk "$key" -www &>/dev/null &
  until timeout 3 openssl s_client -connect "$2" -psk "$key" </dev/null &>/dev/null; do
    ((SECONDS < deadline)) || { echo "$2 does not lead to this pod."; break; }
    sleep 0.5
  done
  kill $! && wait $! || true
}
[[ ! -e /data/db/WiredTiger ]] || await_own_address PORT "ADDRESS"
"""

_READY = r"""#!/usr/bin/env bash
# usage: ready.sh PORT tls|plain
# Asks the server `hello`, and succeeds if it is a primary, a secondary, an arbiter or a router.
export LC_ALL=C
if [[ $2 == tls ]]; then
  coproc exec timeout 4 openssl s_client -quiet -no_ign_eof -nocommands -no-CAfile -no-CApath \
    -connect "localhost:$1" 2>/dev/null
  exec 3<&"${COPROC[0]}" 4>&"${COPROC[1]}" {COPROC[1]}>&-
else
  exec 3<>"/dev/tcp/localhost/$1" 4>&3
fi
# The server is process 1 and reaps no orphan.
trap 'exec 3<&- 4>&-; wait' EXIT
trap '' PIPE

# An OP_MSG of 52 bytes that holds {hello: 1, $db: "admin"}.
printf '\x34\0\0\0\x01\0\0\0\0\0\0\0\xdd\x07\0\0\0\0\0\0\0%b' \
  '\x1f\0\0\0\x10hello\0\x01\0\0\0\x02$db\0\x06\0\0\0admin\0\0' >&4

# In BSON, a true boolean is the byte 8, its name, a zero byte and the byte 1.
name=
while IFS= read -r -d '' -t 4 piece <&3; do
  [[ $name =~ $'\b'(isWritablePrimary|secondary|arbiterOnly)$ && $piece == $'\1'* ]] && exit 0
  [[ $piece == *$'\1'ok ]] && echo 'Not a primary, a secondary or an arbiter.' && exit 1
  name=$piece
done
echo 'No answer to hello.'
exit 1
"""
_AWAIT_DNS = r"""# DNS may cache a replaced pod's old address for 30 s, and until others find this pod,
# the next must not go down. It waits once, and not for ever, so that an outage of DNS makes no server unready.
exit_once_found() {
  local mark=/run/operatorless/found started
  started=$(stat --format %Y /run/operatorless/keyfile)
  # The final dot makes the resolver pass over /etc/hosts.
  if [[ -e $mark ]] || (($(date +%s) - started > 45)) || timeout 1 bash -c ": </dev/tcp/$HOSTNAME.$2./$1"; then
    : >$mark
    exit 0
  fi 2>/dev/null
  echo 'DNS does not lead to this pod yet.'
  exit 1
}

"""


def start(generation: int, more: str = "") -> str:
    """`more` may change the server's command, which it finds in "$@"."""
    if generation == 1:
        return _START_FUNCTIONS + _START_STEPS + more + 'exec "$@"\n'
    last = f'fit_allocator "$(</proc/sys/kernel/osrelease)" "$1"\n{more}exec "$@"\n'
    steps = _START_STEPS
    if generation > 2:
        steps = _READ_FLAGS + steps.replace(") fit_oplog", ") [[ ${flags[*]} == *--oplogSize=* ]] || fit_oplog")
    return _START_FUNCTIONS + FIT_ALLOCATOR + _REQUIRE_OPENSSL + steps + last


def ready(generation: int, certificate: str = "") -> str:
    presenting = f"-cert {certificate} -cert_chain {certificate} " if certificate else ""
    script = _READY.replace("-connect ", f"{presenting}-connect ")
    if generation == 1:
        return script
    script = script.replace("tls|plain\n", "tls|plain DOMAIN\n").replace("&& exit 0", '&& exit_once_found "$1" "$3"')
    return script.replace("# An OP_MSG", _AWAIT_DNS + "# An OP_MSG")


def await_witness(tls: bool) -> str:
    return _AWAIT_WITNESS.replace("TRANSPORT", "tls" if tls else "plain")


def await_own_address(port: int, expose: Json) -> str:
    """The address is worked out in the pod, so that a new member changes no other's script."""
    host = expose["host"].strip().replace("{pod}", "${HOSTNAME}").replace("{ordinal}", "${HOSTNAME##*-}")
    by_node = expose["type"] == "NodePort" and "port" not in expose
    outside = f"$(({expose['node_port']} + ${{HOSTNAME##*-}}))" if by_node else expose.get("port", port)
    address = f"[{host}]:{outside}" if ":" in host else f"{host}:{outside}"
    return _AWAIT_OWN_ADDRESS.replace("PORT", str(port)).replace("ADDRESS", address)


def hello(certificate: str) -> str:
    """The same question to any server."""
    script = ready(1, certificate).replace("ready.sh PORT tls|plain", "hello.sh PORT tls|plain HOST")
    return script.replace("localhost", "$3")


def at_path(script: str, layout: Layout) -> str:
    return script.replace(DEFAULT_LAYOUT.data_path, layout.data_path)
