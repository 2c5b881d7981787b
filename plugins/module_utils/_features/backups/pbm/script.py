"""What the Jobs of the engine pbm run."""

from __future__ import annotations

from ..manifests.scripts import DISPATCH, JOB
from .versions import TOO_OLD

SCRIPT = (
    JOB
    + f"too_old='The image is too old: {TOO_OLD}.'\n"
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

ways_back() {
  with_status '"profile":"way-back",("storage":"way-back",)?"size":[0-9]+,"status":"done"'
}

# usage: take LISTER [OPTION...]
take() {
  local name
  # For `contents`, which must not wait for a container that has ended or was killed.
  trap ': >$private/ended' EXIT
  while sleep 5; do touch $private; done &
  patiently backup --type logical --wait --out json "${@:2}"
  name=$(grep -Eo "\"name\":\"$NAME" $private/output | cut -d '"' -f 4)
  # A cancelled backup ends with no error.
  [[ $($1) == *"$name"* ]] || fail "Backup $name did not finish."
  echo "$name ${BACKUP_FOLDER:+$BACKUP_FOLDER/$name}" >$private/taken
  echo "result: $name"
}

# In a container of its own, because PBM's image has neither mongosh nor openssl.
contents() {
  local name folder describe
  until [[ -s $private/taken || -e $private/ended ]] || is_abandoned $private; do sleep 0.2; done
  [[ -s $private/taken ]] || return 0
  read -r name folder <$private/taken
  describe=(record_contents "$folder" "$(date --date "$name" +%s)" 0)
  if [[ $folder ]]; then seal "$folder" "${describe[@]}"; else CONTENTS_OF=$name "${describe[@]}"; fi
}

backup() {
  take good_backups
}

# What PBM writes through a profile is no base for the oplog, and is not among the cluster's backups.
add_way_back() {
  patiently profile add "$@" way-back $request/pbm.yaml
}

# It knows the earlier ones only if the profile was added with --sync.
way_back() {
  local old all spare
  BACKUP_FOLDER=${BACKUP_FOLDER:+$BACKUP_FOLDER.way-back}
  take ways_back --profile way-back
  # Listed once, because PBM may still list one that it is deleting.
  all=$(ways_back) spare=$(spare_ways_back <<<"$all")
  for old in $all; do
    if [[ $spare == *"$old"* ]]; then
      step "delete the expired backup $old"
      patiently delete-backup --yes "$old"
    else
      echo "result: $old"
    fi
  done
  patiently profile remove --wait way-back
}

# usage: check_oplog SECONDS
check_oplog() {
  local end
  pbm status --sections backups --out json >$private/status
  end=$(grep -Eo '"end":[0-9]+' $private/status | cut -d : -f 2 | sort --numeric-sort | tail --lines 1) || true
  (($(date +%s) - ${end:-0} <= $1)) || fail "The oplog has not been saved in the last $1 s. $(agents_errors)"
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
  local profile
  if [[ ${BACKUP_FOLDER-} ]]; then rm -rf "$BACKUP_FOLDER.import"; fi
  for profile in source way-back; do
    if [[ $(pbm profile list --out json) == *"\"name\":\"$profile\""* ]]; then
      patiently profile remove --wait $profile
    fi
  done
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

# The image of a Job is the inventory's, which the agents may not have yet.
require_restores() {
  [[ $(pbm restore --help 2>&1) == *--yes* ]] || fail "$too_old"
}

# usage: start_agents PORT...
# In a throwaway cluster.
start_agents() {
  local port
  require_restores
  for port; do
    PBM_MONGODB_URI="mongodb://$MONGODB_USER:$password@localhost:$port/?$MONGODB_OPTIONS" \
      pbm-agent >>$private/agents.log 2>&1 &
  done
}

# A profile needs a main storage beside it.
use_empty_storage() {
  echo "storage: {type: filesystem, filesystem: {path: $private/unused}}" >$private/unused.yaml
  patiently config --file $private/unused.yaml
}

# usage: verify NAME [FOLDER]
verify() {
  local replset slices
  set -- "$1" "${2:-$SOURCE_FOLDER}"
  for replset in "$2/$1"/*/; do
    slices=("$replset"oplog/*)
    ((${#slices[@]})) || fail "Backup $1 is damaged: it has no oplog."
  done
  if [[ -f $2/$1/SHA256SUMS ]]; then
    check_seal "$2/$1"
    show_contents "$2/$1"
  else
    step "backup $1 has no checksums to check"
  fi
}

restore() {
  patiently restore --yes --wait "$@"
}
"""
    + DISPATCH
)
