---
# An answer overrides the inventory even when it is empty. So no optional question asks for what an inventory
# would set as a safeguard, such as mongodb_allow_disruption or mongodb_serial.
awx_questions:
  only: &only
    variable: mongodb_only
    question_name: Parts to change
    question_description: Such as storage,users. Empty means all.
    type: text
    required: false
  members: &members
    variable: mongodb_members
    question_name: Pods
    question_description: Names with commas between them. Empty means all.
    type: text
    required: false
  confirm: &confirm
    variable: mongodb_confirm
    question_name: The cluster's name, to confirm
    type: text
    required: true

awx_workflow_survey: [*only]

# By the name of the playbook.
awx_templates:
  plan:
    description: Shows what would change, and passes the plans on. It writes nothing.
    job_type: check
  apply:
    description: Carries out the plans of an earlier job in its workflow, and refuses to run without them.
  deploy:
    description: Makes the clusters match the inventory, with no approval.
    survey:
      - *only
      - variable: mongodb_allow_disruption
        question_name: The most disruption to allow
        type: multiplechoice
        choices: [none, restart, election]
        default: none
        required: true
      - variable: mongodb_plan_id
        question_name: Plan IDs
        question_description: One for each cluster, from a check job. Empty means any plan.
        type: text
        required: false
  status:
    description: Shows health and drift. It writes nothing.
    observes: true
    survey:
      - variable: mongodb_fail_on
        question_name: Fail on
        question_description: Any of drift,unhealthy.
        type: text
        required: false
  diagnose:
    description: Gathers a bundle for a support case. It changes no cluster.
    survey:
      - variable: mongodb_diagnose_to
        question_name: Folder
        question_description: One that is mounted into the job's pod, since the job's own files go with it.
        type: text
        required: true
  restart:
    description: Restarts members, one voter at a time.
    survey: [*members]
  switchover:
    description: Moves primaries.
    survey:
      - variable: mongodb_members
        question_name: Pods to make primary
        question_description: Empty moves every primary to another member.
        type: text
        required: false
  resync:
    description: Deletes members' volumes, and refills them from the others.
    survey: [*members, *confirm]
  backup:
    description: Takes a backup.
  backups:
    description: Lists the backups.
  restore:
    description: Replaces the data with a backup.
    survey:
      - &backup
        variable: mongodb_restore_from
        question_name: Backup
        question_description: Its name, or latest. It may be empty if a time is given.
        type: text
        required: false
      - &moment
        variable: mongodb_restore_time
        question_name: Point in time
        question_description: Such as 2026-03-01T14:30:00Z.
        type: text
        required: false
      - variable: mongodb_restore_source
        question_name: The cluster that took the backup
        question_description: As NAMESPACE/NAME. Empty means this one.
        type: text
        required: false
      - variable: mongodb_restore_namespaces
        question_name: Databases or collections
        question_description: As DB or DB.COLLECTION, with commas between them. Empty means everything.
        type: text
        required: false
      - variable: mongodb_restore_as
        question_name: A new name for that one
        question_description: Empty replaces it.
        type: text
        required: false
      - *confirm
  drill:
    description: Restores a backup into a throwaway cluster, and checks it. The real cluster is not touched.
    survey:
      - {<<: *backup, question_description: Its name. Empty means the latest.}
      - *moment
  rotate:
    description: Replaces credentials.
    survey:
      - variable: mongodb_rotate
        question_name: What to rotate
        type: multiselect
        choices: [passwords, keyfile, certificates, ca]
        required: true
      - variable: mongodb_rotate_users
        question_name: Users
        question_description: Whose passwords to rotate. Empty means all that were generated.
        type: text
        required: false
      - variable: mongodb_rotate_overlap
        question_name: Overlap
        question_description: Seconds for which the old logins go on working. Empty means none.
        type: text
        required: false
  recover:
    description: Mends a lost majority or lost Secrets.
    survey:
      - variable: mongodb_recover
        question_name: What was lost
        type: multiplechoice
        choices: [majority, credentials]
        required: true
      - variable: mongodb_members
        question_name: Surviving pods
        question_description: For a lost majority.
        type: text
        required: false
      - *confirm
  discover:
    description: Describes a database that somebody else runs, and says what stands in the way of adopting it.
    survey:
      - &source
        variable: mongodb_adopt_from
        question_name: What runs it now
        question_description: percona/NAME, helm/RELEASE, mongodbcommunity/NAME or statefulset/NAME.
        type: text
        required: true
  adopt:
    description: Takes a running database over, hands it back, or closes the way back.
    survey:
      - *source
      - variable: mongodb_adopt_step
        question_name: Step
        type: multiplechoice
        choices: [take, back, finish]
        default: take
        required: true
      - *confirm
  destroy:
    description: Removes a cluster whose deletion protection is off.
    survey:
      - variable: mongodb_destroy_volumes
        question_name: Delete the volumes too
        type: multiplechoice
        choices: ["false", "true"]
        default: "false"
        required: true
      - *confirm
