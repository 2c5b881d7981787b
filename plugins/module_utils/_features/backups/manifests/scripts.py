"""What runs in the backup agents and in the backup Jobs.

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

_JOB = (
    r"""#!/usr/bin/env bash
# usage: job.sh FUNCTION [ARGUMENT...]
set -euo pipefail
shopt -s nullglob
private=/tmp access=/etc/operatorless/access variables=()
NAME='[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}Z'

"""
    + RUN_HOOK
    + RETENTION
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

seal() {
  (
    cd "$1"
    shopt -s globstar dotglob
    for file in **; do
      if [[ -f $file && $file != SHA256SUMS* ]]; then sha256sum -- "$file"; fi
    done >SHA256SUMS.new
    sync SHA256SUMS.new
    mv SHA256SUMS.new SHA256SUMS
  )
}

check_seal() {
  (cd "$1" && sha256sum --check --quiet --strict SHA256SUMS) || fail "Backup ${1##*/} is damaged."
}

"""
)
# In the background, so that process 1 is free to end the Job when its pod is deleted.
_DISPATCH = r"""
trap 'exit 143' TERM
"$@" &
wait $!
"""

MONGODUMP = (
    _JOB
    + r"""# A file, because arguments show in the process list.
log_in() {
  # While it is being rotated, the keyfile is a list, whose first key every member accepts.
  local password=$(head --lines 1 $access/password | tr -d '[:space:]-')
  (umask 077 && printf 'password: "%s"\n' "$password" >$private/login.yml)
  login=(--config $private/login.yml --uri "mongodb://$MONGODB_USER@$1/?$MONGODB_OPTIONS$2")
}

# Whether the member says `hello` as a secondary or a primary ($2), and is in touch with a primary.
answers_as() {
  local hello='\x34\0\0\0\x01\0\0\0\0\0\0\0\xdd\x07\0\0\0\0\0\0\0'
  hello+='\x1f\0\0\0\x10hello\0\x01\0\0\0\x02$db\0\x06\0\0\0admin\0\0'
  if [[ -f $access/ca.crt ]]; then
    printf '%b' "$hello" | timeout 2 openssl s_client -quiet -connect "$1" 2>/dev/null
  else
    (exec 3<>"/dev/tcp/${1/://}" && printf '%b' "$hello" >&3 && timeout 2 cat <&3)
  fi | tr '\0\1\2' ' +=' >$private/hello || true
  grep -aq "$2 +" $private/hello && grep -aq '=primary ' $private/hello
}

# One member for the whole dump: the data of one and the oplog of another would not fit together.
choose_member() {
  local role
  for role in secondary isWritablePrimary; do
    for member in ${MONGODB_HOSTS//,/ }; do
      answers_as "$member" $role && return
    done
  done
  fail 'No member is in touch with a primary, so none is sure to hold current data.'
}

is_abandoned() {
  (($(date +%s) - $(stat --format %Y "$1") > 60))
}

backup() {
  local name partial
  if [[ ${HOOK_SECONDS-} ]]; then run_hook "$HOOK_SECONDS"; fi
  ((${#variables[@]} == 0)) || export "${variables[@]}"
  mkdir -p "$BACKUP_FOLDER"
  cd "$BACKUP_FOLDER"
  for partial in *.partial; do
    if is_abandoned "$partial"; then rm -rf "$partial"; fi
  done
  choose_member
  while name=$(date --utc +%FT%TZ) && [[ -e $name || -e $name.partial ]]; do sleep 1; done
  mkdir "$name.partial"
  while sleep 5; do touch --no-create "$name.partial"; done &
  step "dump ${member%%.*} as $name"
  log_in "$member" '&directConnection=true'
  mongodump "${login[@]}" --oplog --gzip --archive="$name.partial/dump.archive.gz" || {
    rm -rf "$name.partial"
    fail 'mongodump failed.'
  }
  date +%s >"$name.partial/finished"
  sync "$name.partial"/*
  seal "$name.partial"
  mv --no-target-directory "$name.partial" "$name"
  sync .
  echo "result: $name"
}

prune() {
  local name
  find_expired ${BACKUP_RETENTION-} < <(list | grep ' done ' | cut -d ' ' -f 2 | from "$1")
  for name in "${expired[@]}"; do
    step "delete the expired backup $name"
    mv --no-target-directory "$name" "$name.partial"
    rm -rf "$name.partial"
  done
}

list() {
  local path state
  for path in "$BACKUP_FOLDER"/*; do
    [[ ${path##*/} =~ ^($NAME)(\.partial)?$ ]] || continue
    state=done
    if [[ ${BASH_REMATCH[2]} ]] && ! is_abandoned "$path"; then
      state=running
    elif [[ ${BASH_REMATCH[2]} || ! -s $path/finished || ! -s $path/dump.archive.gz ]]; then
      state=failed
    fi
    echo "result: ${BASH_REMATCH[1]} $state $(du -sb "$path" | cut -f1) $(cat "$path/finished" 2>/dev/null)"
  done
}

verify() {
  check_seal "$BACKUP_FOLDER/$1"
}

restore() {
  log_in "$MONGODB_HOSTS" "&replicaSet=$MONGODB_REPLSET"
  mongorestore "${login[@]}" --oplogReplay --drop --gzip --archive="$BACKUP_FOLDER/$1/dump.archive.gz" 2>&1 |
    tee $private/output
  # It reports success even where documents were refused.
  grep -aq ' 0 document(s) failed to restore' $private/output || fail 'Some documents were not restored.'
}
"""
    + _DISPATCH
)

PBM = (
    _JOB
    + r"""password=$(<$access/password)
export PBM_MONGODB_URI="mongodb://$MONGODB_USER:$password@$MONGODB_HOSTS/?$MONGODB_OPTIONS&replicaSet=$MONGODB_REPLSET"
request=/etc/operatorless/request

agents_errors() {
  echo 'The last errors of its agents:'
  timeout 20 pbm logs --severity E --tail 5
}

# PBM does one thing at a time. It takes the lock of a dead agent over after half a minute.
patiently() {
  local said=
  until pbm "$@" 2>&1 | tee $private/output; do
    grep -aq 'another operation in progress' $private/output || fail "pbm $1 failed. $(agents_errors)"
    [[ $said ]] || step "wait for PBM to finish another operation"
    said=yes
    sleep 3
  done
}

# Whole backups in the cluster's own storage: `profile` and `nss` would come between the name and the size.
with_status() {
  pbm status --sections backups --out json >$private/status
  grep -Eo "\"name\":\"$NAME\",$1" $private/status | cut -d '"' -f 4 || true
}

good_backups() {
  with_status '"size":[0-9]+,"status":"done"'
}

backup() {
  local name
  patiently backup --type logical --wait --out json
  name=$(grep -Eo "\"name\":\"$NAME" $private/output | cut -d '"' -f 4)
  # A cancelled backup ends with no error.
  [[ $(good_backups) == *"$name"* ]] || fail "Backup $name did not finish."
  if [[ ${BACKUP_FOLDER-} ]]; then seal "$BACKUP_FOLDER/$name"; fi
  echo "result: $name"
}

prune() {
  local name
  find_expired ${BACKUP_RETENTION-} < <(good_backups | from "$1")
  [[ $horizon ]] || return 0
  for name in "${expired[@]}"; do
    step "delete the expired backup $name"
    patiently delete-backup --yes "$name"
  done
  # With no size: a whole backup that no longer fits the cluster has the status "error" too.
  for name in $(with_status '"status":"(error|canceled)"'); do
    if [[ $name < $horizon && $name > $1 ]]; then pbm delete-backup --yes "$name" || true; fi
  done
  # An earlier cluster's oplog stays along with its backups.
  [[ $(good_backups) == "$(good_backups | from "$1")" ]] || return 0
  patiently delete-pitr --yes --wait --older-than "${horizon%Z}"
}

# No command here waits for its resync: PBM's --wait misses one that ends at once.
resync() {
  patiently config --force-resync
}

# PBM prints the config back, and older releases leave its credentials in.
load_config() {
  (patiently config --file $request/pbm.yaml) >/dev/null || fail "$(<$private/output)"
}

configure() {
  if [[ ${BACKUP_FOLDER-} ]]; then rm -rf "$BACKUP_FOLDER.import"; fi
  if [[ $(pbm profile list --out json) == *'"name":"source"'* ]]; then patiently profile remove --wait source; fi
  load_config
}

# Agents mount one volume, and PBM writes a marker wherever it looks. So it is shown links, or else a copy.
import_source() {
  [[ ${SOURCE_FOLDER-} ]] || return 0
  [[ -d $SOURCE_FOLDER ]] || fail "The source's volume has no folder ${SOURCE_FOLDER#/*/}."
  rm -rf "$BACKUP_FOLDER.import"
  mkdir -p "$BACKUP_FOLDER.import"
  if [[ $SOURCE_FOLDER == /backups/* ]]; then link=(--symbolic-link); else link=(); fi
  cp --recursive --no-preserve=mode "${link[@]}" "$SOURCE_FOLDER"/* "$BACKUP_FOLDER.import"
}

# A profile is only read, but has no oplog.
open_as_profile() {
  import_source
  patiently profile add --sync source $request/pbm.yaml
}

open_as_main() {
  import_source
  load_config
}

verify() {
  local replset slices
  for replset in "$2/$1"/*/; do
    slices=("$replset"oplog/*)
    ((${#slices[@]})) || fail "Backup $1 is damaged: it has no oplog."
  done
  if [[ -f $2/$1/SHA256SUMS ]]; then check_seal "$2/$1"; else step "backup $1 has no checksums to check"; fi
}

restore() {
  patiently restore --yes --wait "$@"
}
"""
    + _DISPATCH
)
