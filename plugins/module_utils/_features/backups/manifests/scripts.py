"""What runs in the backup agents, and what the Jobs of every engine share.

A Job tells a run of its progress in lines that start with `step: `, and returns values in lines that start
with `result: `.
"""

from __future__ import annotations

from ...hooks.manifests import RUN_HOOK

SCRIPTS_DIR = "/etc/operatorless/backup"
ACCESS_DIR = "/etc/operatorless/access"
REQUEST_DIR = "/etc/operatorless/request"
VOLUME_DIR = "/backups"
SOURCE_DIR = "/source"
WAYS_BACK_KEPT = 3

AGENT = (
    r"""#!/usr/bin/env bash
# usage: agent.sh ADDRESS
# It never exits by itself, because that would make the member unready.
set -uo pipefail
private=/tmp access=/etc/operatorless/access agent= variables=()

"""
    + RUN_HOOK
    + r"""pause() {
  sleep "$1" &
  wait $!
}

credentials() {
  cat $access/{password,ca.crt,storage/ca.crt} 2>/dev/null
}

# An agent whose server has gone would take half a minute over its farewell.
stop_agent() {
  kill "$agent" 2>/dev/null && timeout 2 tail --pid="$agent" --sleep-interval=0.1 -f /dev/null
  kill -KILL "$agent" 2>/dev/null
}

trap 'stop_agent; exit 0' TERM
while [[ ${HOOK_SECONDS-} ]]; do
  (SECONDS=0 && run_hook "$HOOK_SECONDS" && declare -p variables >$private/hook.variables) &
  wait $! && source $private/hook.variables && echo 'The hook has finished.' && break
  pause 5
done

while :; do
  seen=$(credentials)
  (
    export PBM_MONGODB_URI="mongodb://$MONGODB_USER:$(<$access/password)@$1/?$MONGODB_OPTIONS"
    ((${#variables[@]} == 0)) || export "${variables[@]}"
    exec pbm-agent
  ) &
  agent=$!
  while kill -0 $agent 2>/dev/null && [[ $(credentials) == "$seen" ]]; do pause 2; done
  stop_agent
  pause 1
done
"""
)

RETENTION = r"""
# Reads the names of the good backups, and sets `expired` and `horizon`. Each rule, COUNT:FORMAT, keeps the
# first backup of each of the last COUNT periods. All from the first rule's oldest on, the horizon, stay as well.
find_expired() {
  local names name rule period last firsts kept=' '
  expired=() horizon=
  mapfile -t names < <(LC_ALL=C sort)
  ((${#names[@]})) || return 0
  for rule; do
    firsts=() last=
    for name in "${names[@]}"; do
      period=$(date --utc --date "$name" "+${rule#*:}")
      [[ $period == "$last" ]] || firsts+=("$name")
      last=$period
    done
    mapfile -t firsts < <(printf '%s\n' "${firsts[@]}" | tail --lines "${rule%%:*}")
    kept+="${firsts[*]} " horizon=${horizon:-${firsts[0]}}
  done
  for name in "${names[@]}"; do
    if [[ $name < $horizon && $kept != *" $name "* ]]; then expired+=("$name"); fi
  done
}

"""

CHECKSUMS = r"""# In the form of sha256sum, which often takes four times as long. PBM's image has no openssl.
sums() {
  local tool=(sha256sum)
  # The two escape names differently.
  if [[ $* != *[$'\\\n']* ]] && openssl version &>/dev/null; then tool=(openssl dgst -sha256 -r); fi
  while (($#)); do
    "${tool[@]}" -- "${@:1:500}" || return 1
    shift $(($# < 500 ? $# : 500))
  done
}

sums_of_data() (
  shopt -s globstar dotglob
  local LC_ALL=C file files=()
  for file in **; do
    if [[ -f $file && $file != SHA256SUMS* && $file != contents.* ]]; then files+=("$file"); fi
  done
  sums "${files[@]}"
)

# usage: seal FOLDER COMMAND...
# The command runs meanwhile, and may write contents.jsonl.
seal() {
  (
    cd "$1" || exit
    sums_of_data >SHA256SUMS.new &
    "${@:2}"
    wait $! && sums contents.json[l] >>SHA256SUMS.new && sync SHA256SUMS.new && mv SHA256SUMS.new SHA256SUMS
  ) || fail 'The checksums could not be written.'
}

check_seal() {
  (
    cd "$1" || exit
    [[ -s SHA256SUMS && $(sums_of_data && sums contents.json[l]) == "$(<SHA256SUMS)" ]] ||
      sha256sum --check --quiet --strict SHA256SUMS
  ) || fail "Backup ${1##*/} is damaged."
}

"""

# While it is being rotated, the keyfile is a list, whose first key every member accepts.
FIRST_KEY = r"""# usage: first_key KEYFILE
# As a config file of MongoDB's tools, because arguments show in the process list. A login by x509 has none.
first_key() {
  [[ -f $1 ]] || { echo '{}'; return; }
  printf 'password: "%s"\n' "$(head --lines 1 "$1" | tr -d '[:space:]-')"
}

"""

JOB = (
    r"""#!/usr/bin/env bash
# usage: job.sh FUNCTION [ARGUMENT...]
set -euo pipefail
shopt -s nullglob
private=/tmp access=/etc/operatorless/access variables=()
NAME='[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}Z'

"""
    + RUN_HOOK
    + RETENTION
    + CHECKSUMS
    + r"""step() {
  echo "step: $*"
}

from() {
  local name
  while read -r name; do [[ $name < $1 ]] || echo "$name"; done
}

scheduled() {
  backup
  prune "$1"
}

is_abandoned() {
  (($(date +%s) - $(stat --format %Y "$1") > 60))
}

# usage: record_contents FOLDER SECONDS INCREMENT
# A backup is worth more than its description, so this never fails, and never risks the memory limit.
record_contents() {
  if ! command -v mongosh >/dev/null; then
    step 'record no contents, because the image has no mongosh'
  elif ((MEMORY_MB < 384)); then
    step 'record no contents, because that takes a memory limit of 384Mi'
  elif ! HOME=$private CONTENTS_FOLDER=$1 CONTENTS_SINCE="$2 $3" \
    timeout 1800 mongosh --nodb --norc --quiet /etc/operatorless/backup/contents.js; then
    step 'record no contents, because mongosh failed'
  fi
}

show_contents() {
  local line
  [[ -f $1/contents.jsonl ]] || return 0
  while IFS= read -r line; do echo "result: $line"; done <"$1/contents.jsonl"
}

# Reads the names of the ways back.
spare_ways_back() {
  LC_ALL=C sort | head --lines -"""
    + f"{WAYS_BACK_KEPT}\n}}\n\n"
)
# In the background, so that process 1 is free to end the Job when its pod is deleted.
DISPATCH = r"""
trap 'exit 143' TERM
"$@" &
wait $!
"""
