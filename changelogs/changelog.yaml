---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: Deploys, changes and grows MongoDB replica sets and sharded clusters from an inventory.
  0.2.0:
    release_date: "2026-12-25"
    changes:
      release_summary: Adds backups, users, credential rotation, recovery, pausing, teardown, fleet status, add-ons,
        monitoring, access from outside, Atlas, and the import of Percona's files.
      major_changes:
        - Backups with Percona Backup for MongoDB or mongodump, with schedules, retention and point-in-time recovery
          (``mongodb_backup``, and the playbooks ``backup``, ``backups`` and ``restore``).
        - Users and roles from the inventory, each user with a connection Secret (``mongodb_users``, ``mongodb_roles``).
        - The playbook ``rotate`` replaces passwords, the keyfile, the certificate and the authority.
        - The playbook ``recover`` mends a lost majority or lost Secrets.
        - The playbook ``destroy`` removes a cluster, unless ``mongodb_deletion_protection`` is on, as it is by default.
        - The playbook ``status`` reports health and drift as a table, as an HTML page (``mongodb_report``) and to
          ``set_stats``. ``mongodb_fail_on`` sets its exit status.
        - Companion workloads with named revisions (``mongodb_addons``, and the module ``revision``).
        - The variable ``mongodb_monitoring`` adds Percona's exporter, a PodMonitor and alert rules.
        - The group option ``expose`` opens members or routers to clients outside Kubernetes.
        - The module ``atlas_deployment``, and the role and playbook ``atlas``, manage Atlas deployments.
        - The variable ``mongodb_percona_cr`` deploys a PerconaServerMongoDB file, and the filter ``from_percona``
          converts one.
      bugfixes:
        - A plan's ID covers the rights that it grants to users and roles.
        - Names and numbers in the output stay readable under ansible-core 2.22.
      minor_changes:
        - The playbooks ``plan`` and ``apply``, and the project in ``examples/awx``, give AWX an approval workflow.
        - All missing Python libraries are named in one command, and the roles have documentation for ``ansible-doc``.
        - The folder ``schemas`` holds JSON Schemas of the inventory, for editors.
        - A key that is given in two spellings with different values is an error, where the last one used to win.
        - The variable ``mongodb_paused`` stops a cluster and keeps its data.
        - The variable ``mongodb_tls`` takes ``issuer_ref``, ``duration`` and ``trust_delay``, and its ``mode`` and
          ``secret_name`` can change.
        - The playbook ``deploy`` renews generated certificates, and loads any new one with no restart. For that, its
          account needs ``get`` and ``create`` on ``pods/exec``. Without the right, it warns.
        - The folder ``rbac`` holds a Role for every playbook and a read-only one for ``status``. A run lists the rights
          that it lacks before its first write.
        - The module ``cluster_plan`` returns ``images``, for a private registry to mirror.
        - An image or resources that an admission webhook rewrites are no drift.
        - New clusters listen on IPv6 too. Older ones opt in with ``net.ipv6`` in ``configuration``.
        - New clusters mount a checked copy of the Secret in ``mongodb_tls.secret_name``.
  0.2.1:
    release_date: "2026-12-26"
    changes:
      release_summary: Shortens the write stalls of a rollout, and mends faults in runs that are interrupted.
      minor_changes:
        - A run on Atlas warns that ``mongodb_plan_id`` and ``mongodb_allow_disruption`` do not hold for it.
      bugfixes:
        - Majority writes no longer stall for up to 2 s when a rollout stops the member that a secondary copies from.
        - A Secret volume that an add-on's runtime config names ``secret-…`` no longer makes ``rotate`` replace its pods.
        - The backup storage ``Azure`` is read as ``azure`` is.
        - If the API server's reply to the first write of a keyfile rotation was lost, the run dropped the old key before
          any member had the new one.
        - The playbooks ``rotate``, ``backup`` and ``restore`` try again after a passing error, as ``deploy`` does. A lost
          reply no longer makes a run start a second backup Job.
        - A run that was interrupted while it replaced both an expired certificate and the authority could lock later
          runs out.
        - A restarted pod is the canary even if the reply to its deletion was lost.
        - A restore waits for the balancer to stop, and a plan that keeps repeating a step runs into ``mongodb_timeout``.
        - An interrupted restore no longer leaves its completed Job behind.
  0.3.0:
    release_date: "2026-12-26"
    changes:
      release_summary: Starts on current Linux kernels, spreads voters over zones, and handles lost nodes. Upgrading
        restarts nothing. Run the playbook ``restart`` before your nodes get Linux 6.19 or newer.
      major_changes:
        - Pod templates have a generation. New clusters get the newest, and older ones take it with their next rollout or
          ``restart``. ``status`` says what they would gain.
        - New clusters spread their voters over zones as well as nodes.
        - The playbook ``status`` names a lost node and the way out, and ``resync`` replaces a volume that was tied to it.
          A member that may only be cut off is never taken for dead.
      minor_changes:
        - The default images name their registry, and the default server is MongoDB 8.0.38. A cluster keeps the default
          that it began with, and ``status`` notes the newer one.
        - The playbook ``status`` warns of members with no memory limit.
        - A new pod is ready only once DNS leads to it, so that a drain does not outrun a DNS cache.
        - A claim that never had a volume is replaced when the inventory names another class or size.
        - The playbook ``resync`` takes an arbiter by name.
        - The ClusterRole in ``rbac/nodes.yml`` lets runs see zones and lost nodes.
        - SOCKS5 proxies serve requests, port-forward and exec.
        - A kubeconfig's ``tokenFile`` is read again for every request, and a context that names a missing user is refused.
        - The collection needs urllib3 2.0.2, websocket-client 1.6, PyYAML 6.0.1 and requests 2.32.2 or newer, and PySocks
          for a SOCKS proxy.
      bugfixes:
        - MongoDB 8.0 starts on Linux 6.19 and newer from images that set ``glibc.pthread.rseq=0``.
        - A volume for PBM is tried before any member mounts it, so one that cannot bind no longer stops the members.
        - The playbook ``backups`` answers during a dump on a cluster with several nodes.
        - Growth no longer fails on an error that the resizer left from an earlier attempt.
        - A default StorageClass that is marked by the beta annotation is honoured.
        - The reason ``ImageInspectError``, an image without ``openssl`` and a failing readiness probe are named at once.
        - Routers export their full metrics, and shards the sizes of their databases.
        - Alerts hold between scrapes that are more than four minutes apart.
        - With cert-manager, one ``deploy`` serves a new name, duration or issuer, and a failure says why nothing is issued.
          ``deploy`` warns if the certificate does not match ``mongodb_tls.duration``.
        - An exec plugin that is missing, fails or hangs stops the run with its own message. It runs once for each task,
          and again only when its credential expires or is refused.
        - A kubeconfig's ``as``, ``as-groups``, ``as-uid`` and ``as-user-extra`` are honoured, so such runs now have the
          impersonated user's rights.
        - With several files in ``KUBECONFIG``, the first ``current-context`` applies, as with kubectl. It was the last.
          If your files name different ones, check which cluster you mean, and set ``mongodb_context``.
        - A first deploy whose pods do not all fit finishes once the inventory asks for fewer.
        - A bad change is undone even when its pod crashes before the primary has missed it.
        - The variable ``HTTPS_PROXY`` is not used for a loopback server, and ``NO_PROXY`` does not override ``proxy-url``.
        - Tolerations and affinity that admission adds are no drift.
  0.4.0:
    release_date: "2026-12-29"
    changes:
      release_summary: Every write passes the same checks, in every playbook. Upgrading restarts nothing. Plan IDs change,
        so plan again after upgrading.
      major_changes:
        - A plan's ID covers all that would be written, also given passwords and a backup storage's settings and keys.
          An approved run refuses any write that its plan did not list.
        - The variables ``mongodb_plan_id`` and ``mongodb_allow_disruption`` hold for Atlas.
      minor_changes:
        - The role ``cluster`` shows only the tasks that have work, and ``cluster_plan`` returns ``stages`` and ``lock``.
        - The variable ``mongodb_plan_id`` takes a list, and IDs in upper case. A playbook that it does not bind warns.
        - Ctrl-C releases the lock.
        - An unexpected error shows its traceback with ``-vvv``.
        - Messages say "CA" for a certificate authority.
        - The playbook ``resync`` skips the clusters that ``mongodb_confirm`` does not name, as ``destroy`` does.
      bugfixes:
        - The playbooks ``recover``, ``restore`` and ``destroy`` ignored ``mongodb_allow_disruption``.
        - A rollout whose pods a ResourceQuota would not let back is refused before its first write.
        - A restarted pod that runs out of memory stops a rollout, and any pod's failure restores the previous template.
        - No member is restarted or reconfigured on an observation that is older than the lock's lease.
        - A cluster that was destroyed during a recovery can be deployed again, and one rerun finishes a recovery.
        - The playbooks ``restart``, ``resync``, ``switchover``, ``rotate`` and ``restore`` refuse to run during an
          unfinished recovery.
        - A lost record is rebuilt for a cluster with users.
        - The playbook ``resync`` refuses another owner's claim, a storage that differs from the inventory, and a name
          that two hosts share. Run again, it keeps a volume that is still being filled.
        - The playbooks ``restart`` and ``resync`` pause the balancer.
        - A new shard with a new cert-manager issuer is refused before the Certificate is changed.
        - In check mode, ``statefulset`` plans with the larger volumes that ``pvc_expansion`` would have made.
        - A plan's ID was refused where the run had to create the namespace.
        - A write to Atlas that is answered with 503 is looked for before it is sent again, and paging has a deadline.
        - An error no longer quotes a mapping or a list that was given for a number, a size or a switch.
  0.5.0:
    release_date: "2026-12-29"
    changes:
      release_summary: A restore knows that it can finish before it drops anything, and drills prove the backups.
        Upgrading restarts nothing. The next ``deploy`` updates the schedules, whose backups then record their contents.
      major_changes:
        - A restore checks the room on every member, and rehearses in a throwaway cluster where checksums cannot vouch
          for the backup. It then backs the present data up as a way back. Both take time and storage, and
          ``mongodb_restore_skip`` declines them.
        - The variables ``mongodb_restore_namespaces`` and ``mongodb_restore_as`` bring back a database or a collection
          while the rest serves, and ``mongodb_restore_users=false`` keeps the cluster's users.
        - The playbook and module ``drill`` restore a backup into a throwaway cluster and check it.
        - The playbook ``status`` is ``unhealthy`` for failed or overdue backups, a stalled oplog, a failed drill and an
          unfinished restore. There are alerts for the first four.
      minor_changes:
        - The playbooks ``backup``, ``backups`` and ``restore`` need no ``deploy`` after an upgrade of the collection.
        - A restore names the users that come along.
      bugfixes:
        - With ``mongodump``, documents that break their collection's validator are restored.
        - With ``mongodump``, a member that is behind is not dumped, a backup's time is that of its data, and a dump
          that meets a rename or a dropped time series is tried again.
        - A storage setting that does not work is taken out of PBM again.
        - An unknown variable that begins with ``mongodb_restore_`` fails a restore.
        - A member that is too small for PBM's indexes is named at once.
        - A cluster whose objects were recreated still counts its earlier backups as its own.
  0.6.0:
    release_date: "2026-12-29"
    changes:
      release_summary: The protections that a security review asks for. Each is off until the inventory sets it, and
        upgrading restarts nothing.
      major_changes:
        - The options ``member_auth`` and ``client_certificates`` of ``mongodb_tls`` have members log in by x509, and
          require a certificate of clients.
        - With ``mongodb_tls.auto_reload``, pods load a renewed certificate by themselves.
        - Users can be in ``$external``, and users and roles take ``authentication_restrictions``.
        - The variable ``mongodb_encryption`` encrypts data at rest, on Percona's server or MongoDB Enterprise.
        - The variable ``mongodb_network_policy`` limits who may connect. The Roles in ``rbac/`` have a new rule for it.
        - With ``mongodb_rotate_overlap``, an old login works until clients have had time to move.
      minor_changes:
        - Settings that need another edition are refused beforehand on a Community server.
      bugfixes:
        - Restrictions and mechanisms that were changed by hand on a managed user or role count as drift. To keep such a
          restriction, list it in ``authentication_restrictions`` before the next ``deploy``.
      security_fixes:
        - A password in ``configuration`` goes into a Secret. Change any that an earlier release stored in a ConfigMap.
  0.6.1:
    release_date: "2026-12-29"
    changes:
      release_summary: Clearer answers to slips in the security settings. Upgrading restarts nothing.
      bugfixes:
        - A user's name that was pasted from openssl gets the right spelling, and one that cannot be signed a warning.
        - A network policy's client that has no label gets a warning.
        - A variable such as ``mongodb_tls.member_auth``, which Ansible does not read as an option, is refused.
        - The variable ``mongodb_rotate_users`` takes one name that has commas.
      security_fixes:
        - An error no longer quotes a password that YAML took for an alias or a tag, or a key that was given as
          ``mongodb_encryption``.
  0.7.0:
    release_date: "2026-12-29"
    changes:
      release_summary: A running database can be adopted in place, and handed back. Upgrading restarts nothing.
      major_changes:
        - The playbooks and modules ``discover`` and ``adopt`` take a database over from Percona's operator, a Helm
          release, MongoDBCommunity or a StatefulSet.
      minor_changes:
        - A replset takes ``set_name``, and ``mongodb_tls`` takes ``cluster_secret_name``.
        - The module ``statefulset`` takes ``service.create``.
        - The module ``pvc_expansion`` also grows a claim that a StatefulSet's pod template names itself.
        - A ``deploy`` beside somebody else's StatefulSet of the same name points to ``adopt``.
  0.8.0:
    release_date: "2026-12-30"
    changes:
      release_summary: A replica set can have members outside Kubernetes, and span sites. Upgrading restarts nothing.
      major_changes:
        - With ``mongodb_join``, a cluster's pods join a replica set or a sharded cluster that exists.
        - A replset's ``external`` declares, changes and retires members that are not its pods.
        - With ``mongodb_sites``, several hosts of the inventory are one cluster. The playbooks ``switchover`` and
          ``recover`` take a site's name.
      minor_changes:
        - The option ``expose`` takes ``advertise``, and ``mongodb_network_policy`` takes ``members``.
        - The module ``command`` runs one MongoDB command, with no route to the pods and no password.
        - The variable ``mongodb_balancer`` declares the balancer and its window.
        - Shards and config servers take ``set_name``.
        - Each member in ``mongodb_status`` has the key ``site``.
      bugfixes:
        - The time of a member's last write, which ``recover`` shows, no longer shifts with the control host's time zone.
        - With ``mongodb_adopt_from``, ``deploy`` makes no empty database beside one that is not adopted.
        - The playbook ``adopt`` warns of each setting that it will change.
        - Entries of ``host_aliases`` may share an address.
  0.9.0:
    release_date: "2026-12-30"
    changes:
      release_summary: >-
        Volumes move, settings change live, and restarts wait for a maintenance window. Upgrading restarts nothing.
        An oplog that is smaller than ``replication.oplogSizeMB`` grows to that at the next ``deploy``.
      major_changes:
        - Runtime parameters, profiling, log levels and the oplog's size change with no restart, in pods of the third
          generation. The module ``settings`` does that.
        - With ``mongodb_confirm``, ``deploy`` moves members to volumes of another class or size.
        - With ``mongodb_confirm``, ``deploy`` makes a replica set the first shard of a cluster. The module
          ``conversion`` ends that.
        - Outside ``mongodb_maintenance_window``, ``deploy`` defers restarts and elections.
      minor_changes:
        - A hidden group takes ``secondary_delay_secs``.
        - The variable ``mongodb_max_replication_lag`` sets the lag that a rollout tolerates.
        - Each status has the keys ``deferred`` and ``deferred_until``, each member has ``delay``, and there is the
          state ``deferred``.
        - A Percona file's balancer may be off.
      bugfixes:
        - A change of ``replication.oplogSizeMB`` takes effect. One that MongoDB cannot make is an error.
        - A member that is too stale or damaged is named with the ``resync`` that mends it.
        - A finalizer that holds a pod, a primary under ``fsyncLock``, and a copy in another namespace are named as such.
        - The status of a member that keeps exiting has its exit status and its last lines.
        - The module ``command`` keeps the operators beside a ``$regex``.
        - A playbook fails if the inventory has no cluster.
        - An undefined variable in a password is named, and so are all refused settings of a ``configuration`` at once.
        - A site's second member could wait in vain to be added just after its set was initiated.
  0.10.0:
    release_date: "2026-12-31"
    changes:
      release_summary: >-
        Runs leave a history, and the manual has a tutorial, runbooks and a generated reference. Upgrading restarts
        nothing. The Roles in ``rbac/`` have one optional rule each more.
      major_changes:
        - Every run that changes a cluster leaves Events, and an entry in the ConfigMap ``NAME-mongodb-history``.
        - The playbook and module ``diagnose`` gather a bundle for a support case.
      minor_changes:
        - An initial sync, a backup, a restore and a drain say how far they are, and about how long is left.
        - The fleet page's overview has each cluster's context, restarts, backup age, last run and deferred work.
        - Each status has the keys ``context`` and ``history``, and each member and router has ``restarts``.
        - In ``deploy``, ``plan`` and ``apply``, ``--tags`` and ``--skip-tags`` take the words of ``mongodb_only``.
          In a playbook that imports those, tags work as before.
        - The module ``cluster_lock`` takes ``outcome``.
        - Runs start sooner. They keep compiled code in ``~/.ansible/operatorless-bytecode``, which may be deleted at any time.
        - A ``deploy`` that has nothing to change no longer prints how to connect. ``cluster_plan`` still returns ``connect``.
        - The time to plan grows in step with the number of users. More than fit the record are refused.
      bugfixes:
        - With ``pbm``, a sharded backup that began within seconds of a change to the backup user's role could not be
          restored. That can be so for the backup that follows a restore, or the sharding of a replica set. Take a new one.
        - With ``pbm``, a backup that was taken right after the storage was set could fail for want of an agent.
        - A run whose host was suspended, or whose renewal of the lock was answered late, no longer writes after another
          run has taken the lock, nor restarts a member on the strength of what it saw before.
        - A sharded cluster that was paused or destroyed after a killed ``restart`` could not be deployed again.
        - The removal of a stopped shard is refused. It used to begin a drain that no later run could finish.
        - The first ``deploy`` after a ``destroy`` grows the volumes that were left, where it used to take a second.
        - A lower size halfway through a move of volumes is refused with advice that works.
        - A storage class that existing volumes do not have, as after a ``destroy``, draws a warning.
        - The role ``cluster`` takes ``cluster_parts`` that begin with a part such as ``users``.
        - The playbook ``resync`` needs no confirmation for ``--check``.
        - A plan that waits for a pod no longer says that there is nothing to change.
        - The settings ``slowms``, ``sampleRate`` and ``level`` under ``operationProfiling`` are refused with their right names.
  0.10.1:
    release_date: "2026-12-31"
    changes:
      release_summary: Corrects results and messages. Upgrading restarts nothing.
      bugfixes:
        - In a ``resync``, a move of volumes and a change of encryption, a member has no vote while its volume goes. A write
          that only it and the primary had acknowledged could be lost, if the primary failed within the next seconds.
        - After a ``resync`` or a move of volumes was interrupted between deleting a claim and its pod, that member is
          refilled first. Another member's volume could go while the only other copy lay on the deleted claim.
        - Pausing, ``destroy`` without the volumes, shrinking and ``recover`` of credentials no longer lose data unasked when
          a member's claim is being deleted.
        - The plan that starts a paused cluster lists the restarts of its unfinished keyfile rotation.
        - An add-on or a ``revision`` with no readiness probe that stops within 15 s of its start fails the run.
        - A bundle lists a log that the kubelet has cleared away in ``missing.txt``. It used to store the kubelet's message
          as the log.
        - Pausing, ``destroy``, ``restore`` and ``recover`` of credentials wait out the grace period of a pod that is slow to
          stop, even if ``mongodb_timeout`` is shorter.
        - A shard whose pods fail while it drains can be mended by a ``deploy`` without ``state=absent``. No playbook could,
          and the message blamed jumbo chunks.
        - A ``deploy`` starts a half-stopped cluster that has an unfinished keyfile rotation, where it used to refuse.
        - A ``restart`` or a new keyfile on a stopped replica set is refused before any write, with advice to deploy. The
          message used to say that the data was lost.
        - A ``deploy`` warns that volumes have not moved also if the primary was lost after the plan was made.
        - A move of volumes no longer ends in an unexpected error when one member is down and another has yet to join.
        - Compiled code that a full disk cut short is made anew. It used to fail every playbook.
        - A ``deploy`` with ``--skip-tags untagged``, which runs nothing, fails again.
        - A ``restart`` or ``resync`` waits for a router that went away meanwhile, and no longer leaves the balancer paused.
        - A growth ends only once Kubernetes has taken in the recreated StatefulSet.
        - A run that fails after it has lost its lock says so, and does not blame what the other run did.
        - A Lease that cannot be written is reported with the cause.
        - A claim that was deleted is among the result's steps, even if its pod could not be restarted.
        - A ``switchover`` names the replica set that has no second member to become primary.
        - A warning from a container's shell no longer spoils what ``discover`` and ``adopt`` read there.
        - A node that does not answer no longer delays a failure's message by 90 s for each container.
        - A password for the Kubernetes API or its proxy is sent as UTF-8, as ``kubectl`` sends it.
        - An Atlas file is read as a Percona file is. A repeated key is refused, and an unquoted date is text.
  0.11.0:
    release_date: "2027-01-01"
    changes:
      release_summary: Corrects the lock, refills, moves of volumes and approved plans. Upgrading restarts nothing.
      minor_changes:
        - The module ``shards`` has the option ``mended``.
      bugfixes:
        - A reply that the API server took more than about 10 s to deliver no longer backdates the lock. A second run could
          take the lock while the first went on writing for a few seconds.
        - A run that stalls twice in a row no longer restarts a member on what it saw before the second stall.
        - A growth that meets a claim which is being deleted says how to go on.
        - A change of encryption works with ``mongodb_plan_id``. It stopped at the first refill, and asked for a new plan.
        - A plan's ID no longer changes when a member lags for a moment. IDs from earlier releases do not match.
        - A move of volumes and the ``finish`` of an adoption go on when a StatefulSet changes, or a reply is lost, while
          they recreate it. They used to fail, and needed another run.
        - A growth whose StatefulSet can never be deleted gives up after ``mongodb_timeout``. It used to try for ever.
        - A ``deploy`` that mends a draining shard can also add a shard or change the balancer. It used to fail near its end.
        - A suspended vote is given back also where an arbiter and one member with data are the only other voters.
  0.11.1:
    release_date: "2027-01-01"
    changes:
      release_summary: Corrects faults that show when runs are interrupted. Upgrading restarts nothing.
      bugfixes:
        - A broken member beside an arbiter can be refilled also if an earlier run stopped while it gave the member's vote back.
        - A run that gives up its lock because the Kubernetes API is too slow names that cause.
        - A ``deploy`` or ``restore`` no longer fails with "PBM cannot read its storage" when an agent has merely lost the
          race for PBM's lock.
  0.11.2:
    release_date: "2027-01-01"
    changes:
      release_summary: Works on ansible-core 2.18 again, obeys ``mongodb_serial`` in the inventory, and refuses inputs that
        Ansible has cut short. Upgrading restarts nothing.
      minor_changes:
        - The lookup ``serial`` gives a play the batches that ``mongodb_serial`` asks for.
      bugfixes:
        - The variable ``mongodb_serial`` takes effect in the inventory. It used to count only as an extra variable, or after
          another play, so a fleet was changed all at once. Playbooks that take it now begin with an empty play.
        - A restart in a sharded cluster no longer makes a write, or a read from secondaries, stall for 20 s and fail. A
          secondary enters maintenance mode just before its pod is deleted, so that no router dials its old address.
          Members of a shard with a ``quiesce_period`` above 2 stop as before.
        - A restore with ``pbm`` keeps the order of a capped collection. It now uses one writer for each collection, unless
          the backup has recorded that none is capped.
        - A list in ``mongodb_serial`` works also as text, and a value that is no size gets a message that names it.
        - Members that return together and are too stale are named together, also if one is slower to find out.
        - A ``destroy``, or the way back from an adoption, that was killed at its very end no longer leaves the history behind.
        - The playbook ``plan`` fails if its tags name no part of a cluster, as ``deploy`` does.
        - The playbooks ``deploy``, ``plan`` and ``apply`` run on ansible-core 2.18. Since 0.10.0 they failed there at their
          first task, with an error about the field ``tags``.
        - On ansible-core 2.18, an inventory with no cluster gets the message that says so, and no error about ``serial``.
        - A variable of the collection that Ansible has cut at a space in ``-e NAME=VALUE`` is refused. A plan ID pasted
          after a space used to approve any plan, and a list lost all that followed its first space.
        - A growth whose file systems have not grown says whether they need a restart, or a restart did not help.
  0.11.3:
    release_date: "2027-01-02"
    changes:
      release_summary: Refuses a restore with a PBM that is too old, before any data is dropped. Upgrading restarts nothing.
      bugfixes:
        - A restore with a PBM below 2.14 could drop the databases and then fail. It is now refused beforehand,
          and ``status`` reports such an agent. Deploy a newer ``mongodb_backup.image``, which restores the earlier backups too.
        - A restore with ``pbm`` keeps the order of a capped collection that was dropped just as the backup ended.
        - In a sharded cluster, a secondary that is elected just before its restart steps down first.
        - The playbook ``recover`` shows its plan in check mode also if a killed run has left a survivor in maintenance mode.
        - A restore warns of a capped collection that was above its limit, of which it keeps only the newest documents.
        - A member in maintenance mode is named as that, with the command that ends the mode. It used to show as ``RECOVERING``.
        - A run that starts all members, as after a pause, waits up to a minute for them to hear from the primary. It could end just before a second election.
        - A write that does not meet its write concern fails with MongoDB's reason.
        - The module ``command`` fails if an ``aggregate`` with ``$out`` or ``$merge`` does not meet its write concern. It used to succeed.
        - A plan says when it has no primary to ask, and ``status`` no longer reports the default write concern as drift then.
  0.11.4:
    release_date: "2027-01-02"
    changes:
      release_summary: Corrects false drift in ``status``. Upgrading restarts nothing.
      bugfixes:
        - With a read-only account, ``status`` reported drift that did not exist while the primary was an external member
          or in another site. It now lists ``settings on the primary`` under ``unchecked``, as it does with no primary.
  0.11.5:
    release_date: "2027-01-02"
    changes:
      release_summary: Corrects runs that passed over a server which did not answer. Upgrading restarts nothing.
      bugfixes:
        - "``rotate`` could succeed while a server that had not answered still served the old certificate. It now
          waits until every running server has loaded the new one."
        - "``deploy`` left such a server out of a renewed certificate or a setting that needs no restart, and said nothing.
          It now asks a ready server again for 10 s, and then warns."
        - A server that did not answer when a setting was removed kept it until its next restart. The next ``deploy`` that
          reaches it now sets it back.
        - "``mongodb_rotate=certificates`` timed out if the certificate had expired."
  0.11.6:
    release_date: "2027-01-03"
    changes:
      release_summary: Corrects runs on a cluster that another run has changed. Upgrading restarts nothing.
      bugfixes:
        - A playbook that waited for another run's lock relied on checks that it had made before. An ``adopt`` with ``finish``
          that waited for a ``back`` advised deleting volumes that the former owner was using again. A second ``take``
          failed, and ``rotate`` and ``restore`` went on after a ``destroy``. Each now makes all its checks again once it
          has the lock.
        - If the cluster had been paused from another inventory, ``backup``, ``restore``, ``command`` and a rotation of
          passwords failed late, and ``restore`` resumed the backup schedules. They now say at once that it is stopped.
        - "``resync`` succeeded, and did nothing, if it was given a member that a scale-down had removed. It now refuses."
  0.11.7:
    release_date: "2027-01-04"
    changes:
      release_summary: Corrects a recovery that begins just after the loss. Upgrading restarts nothing.
      bugfixes:
        - Within about 10 s of the loss of a majority, ``recover`` said that the replica set still had a primary or a
          majority, and did nothing. It now waits for the survivors to notice, unless it begins within 3 s of the loss.
  0.11.8:
    release_date: "2027-01-04"
    changes:
      release_summary: Corrects how a recovery judges which members are left. Upgrading restarts nothing.
      bugfixes:
        - Within 3 s of the loss of a majority, ``recover`` could say that every replica set has a primary, and do nothing.
          It now ignores heartbeats from before the run, and gives a server whose pod is gone 20 s to stop.
        - "``recover`` timed out if a primary received heartbeats but could not send any."
        - If ``mongodb_members`` named a site, ``recover`` gave up a member there that had failed to answer once, or was in
          maintenance mode. It now refuses, and names that member.
