"""What the Jobs of the engine mongodump run."""

from __future__ import annotations

from ..manifests.scripts import DISPATCH, FIRST_KEY, JOB

SCRIPT = (
    JOB
    + FIRST_KEY
    + r"""log_in() {
  (umask 077 && first_key $access/password >$private/login.yml)
  login=(--config $private/login.yml --uri "mongodb://${MONGODB_USER:+$MONGODB_USER@}$1/?$MONGODB_OPTIONS$2")
}

hex() {
  od --address-radix n --output-duplicates --format x1 | tr -d '\n'
}

# A message begins with its length, and the server keeps the connection open after it.
one_message() {
  local size
  size=$(timeout 5 head --bytes 4 | od --address-radix n --format u4)
  ((size > 4)) && timeout 5 head --bytes $((size - 4)) | hex
}

# Whether the member says `hello` as a secondary or a primary ($2), and is in touch with a primary.
# It sets `written` to the timestamp of its last write.
answers_as() {
  local hello='\x34\0\0\0\x01\0\0\0\0\0\0\0\xdd\x07\0\0\0\0\0\0\0' answer byte digits=
  local connect=(openssl s_client -quiet -connect "$1")
  if [[ -f $access/tls.key ]]; then
    connect+=(-cert "$access/tls.crt" -cert_chain "$access/tls.crt" -key "$access/tls.key")
  fi
  hello+='\x1f\0\0\0\x10hello\0\x01\0\0\0\x02$db\0\x06\0\0\0admin\0\0'
  if [[ -f $access/ca.crt ]]; then
    answer=$(one_message < <(printf '%b' "$hello" | timeout 5 "${connect[@]}" 2>/dev/null))
  else
    answer=$(exec 3<>"/dev/tcp/${1/://}" && printf '%b' "$hello" >&3 && one_message <&3)
  fi || return 1
  [[ $answer == *"$(printf '\b%s\0\1' "$2" | hex)"* && $answer == *"$(printf '\2primary\0' | hex)"* ]] || return 1
  answer=${answer#*"$(printf '\x11ts\0' | hex)"}
  for byte in ${answer:0:24}; do digits=$byte$digits; done
  written=$((16#$digits))
}

# One member for the whole dump: the data of one and the oplog of another would not fit together.
# It must hold every write that the primary has now.
choose_member() {
  local primary='' newest
  for member in ${MONGODB_HOSTS//,/ }; do
    if answers_as "$member" isWritablePrimary; then primary=$member newest=$written; fi
  done
  [[ $primary ]] || fail 'No member is in touch with a primary, so none is sure to hold current data.'
  for member in ${MONGODB_HOSTS//,/ }; do
    for _ in 1 2 3 4 5; do
      answers_as "$member" secondary || continue 2
      ((written < newest)) || return 0
      sleep 1
    done
    step "pass over ${member%%.*}, which is behind the primary"
  done
  member=$primary written=$newest
}

ask_again() {
  answers_as "$member" secondary || answers_as "$member" isWritablePrimary || true
}

# A dump's oplog begins with the last write before it, which must not be the one that spoilt the last attempt.
# An idle primary writes within 20 s.
await_a_write() {
  local before
  ask_again
  before=$written
  for _ in {1..25}; do
    ((written == before)) || return 0
    sleep 1
    ask_again
  done
}

# It sets `conflict` if the cause of its failure may have passed.
dump() {
  conflict=
  choose_member
  step "dump ${member%%.*} as $name"
  log_in "$member" '&directConnection=true'
  if ! mongodump "${login[@]}" --oplog --gzip --archive="$1/dump.archive.gz" 2>&1 | tee $private/output; then
    if grep -aEq 'cannot dump with oplog|collection (dropped|renamed)|NamespaceNotFound' $private/output; then
      conflict='a collection was renamed or dropped meanwhile, as $out does'
    fi
    return 1
  fi
  local since=("$((written >> 32 & 0xffffffff))" "$((written & 0xffffffff))")
  ask_again
  echo $((written >> 32 & 0xffffffff)) >"$1/finished" || return 1
  CONTENTS_MEMBER=$member seal "$1" record_contents "$PWD/$1" "${since[@]}"
  # Its oplog would not replay.
  if grep -sq '"dropped_timeseries":true' "$1/contents.jsonl"; then
    conflict='a time series was dropped meanwhile'
    return 1
  fi
}

backup() {
  local partial attempt=1
  if [[ ${HOOK_SECONDS-} ]]; then run_hook "$HOOK_SECONDS"; fi
  ((${#variables[@]} == 0)) || export "${variables[@]}"
  mkdir -p "$BACKUP_FOLDER"
  cd "$BACKUP_FOLDER"
  for partial in *.partial; do
    if is_abandoned "$partial"; then rm -rf "$partial"; fi
  done
  while name=$(date --utc +%FT%TZ) && [[ -e $name || -e $name.partial ]]; do sleep 1; done
  mkdir "$name.partial"
  trap 'rm -rf "$BACKUP_FOLDER/$name.partial"' EXIT
  while sleep 5; do touch --no-create "$name.partial"; done &
  until dump "$name.partial"; do
    [[ $conflict ]] || fail 'mongodump failed.'
    ((++attempt <= 3)) || fail "mongodump failed three times, because $conflict. Back up at a quieter time."
    step "make attempt $attempt, because $conflict"
    rm -f "$name.partial"/*
    await_a_write
  done
  sync "$name.partial"/*
  mv --no-target-directory "$name.partial" "$name"
  sync .
  echo "result: $name"
}

good_backups() {
  list | grep ' done ' | cut -d ' ' -f 2
}

delete() {
  step "delete the expired backup $1"
  mv --no-target-directory "$1" "$1.partial"
  rm -rf "$1.partial"
}

prune() {
  local old
  find_expired ${BACKUP_RETENTION-} < <(good_backups | from "$1")
  for old in "${expired[@]}"; do delete "$old"; done
}

# usage: way_back prune|keep
way_back() {
  local old
  BACKUP_FOLDER+=.way-back
  backup
  if [[ $1 == prune ]]; then
    for old in $(good_backups | spare_ways_back); do delete "$old"; done
  fi
  for old in $(good_backups); do echo "result: $old"; done
}

list() {
  local path state
  for path in "$BACKUP_FOLDER"/*; do
    [[ ${path##*/} =~ ^($NAME)(\.partial)?$ ]] || continue
    state=done
    if [[ ${BASH_REMATCH[2]} ]] && ! is_abandoned "$path"; then
      state=running
    elif [[ ${BASH_REMATCH[2]} ]]; then
      state=failed
    elif [[ ! -s $path/finished || ! -s $path/dump.archive.gz ]]; then
      state=damaged
    fi
    echo "result: ${BASH_REMATCH[1]} $state $(du -sb "$path" | cut -f1) $(cat "$path/finished" 2>/dev/null)"
  done
}

verify() {
  check_seal "$BACKUP_FOLDER/$1"
  show_contents "$BACKUP_FOLDER/$1"
}

restore() {
  log_in "$MONGODB_HOSTS" "&replicaSet=$MONGODB_REPLSET"
  mongorestore "${login[@]}" --oplogReplay --drop --bypassDocumentValidation --gzip \
    --archive="$BACKUP_FOLDER/$1/dump.archive.gz" 2>&1 | tee $private/output
  # It reports success even where documents were refused.
  grep -aq ' 0 document(s) failed to restore' $private/output || fail 'Some documents were not restored.'
}
"""
    + DISPATCH
)
