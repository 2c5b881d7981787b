---
# What each variable and option means, as [default, meaning]. The names, types and bounds come from the parsers, and
# `python -m tests.generate_reference` joins the two into docs/reference. Links start from the folder docs.
# `at` is a pattern for the places that take a section's options.
sections:
  - title: The cluster
    at: ""
    options:
      name: [The host's name, "The start of every object's name. It has lower-case letters, digits and hyphens, with a letter first."]
      namespace: ["`mongodb`", It is created if it is missing and the account may create it.]
      image: ["`DEFAULT_IMAGE`", "MongoDB 7.0 or newer. A cluster keeps the default that it was created with, and `status` notes a newer one."]
      image_pull_secrets: [None, The Secrets with which to pull images.]
      replsets: ["`[{name: rs0}]`", "The [replica sets](#a-replica-set). A second one makes a new cluster sharded."]
      config_server: ["3 members, if sharded", "The [group](#a-member-group) of config servers, whose replica set is `cfg`. Even `{}` makes a new cluster sharded."]
      mongos: ["2 routers, if sharded", "The [group](#a-member-group) of routers. Even `{}` makes a new cluster sharded."]
      member_defaults: [None, "Options that [every group inherits](/reference/inventory.md#inheritance)."]
      users: [None, "The [users](#users-and-roles)."]
      roles: [None, "The [roles](#users-and-roles)."]
      tls: [A generated certificate, "[TLS and certificates](#tls)."]
      backup: ["Off", "[Backups](#backups). Removing it removes the agents, schedules and backup user, and keeps the backups."]
      monitoring: ["Off", "[The exporter and the alerts](#monitoring)."]
      encryption: ["Off", "[Encryption at rest](#encryption). `true` generates a key."]
      network_policy: ["Off", "[Who may connect](#network-policies). `true` admits only the cluster's own pods and Prometheus."]
      addons: [None, "[Workloads beside the cluster](#add-ons)."]
      maintenance_window: [Any time, "[When restarts and elections may happen](#maintenance-windows). A list gives several windows."]
      balancer: [Left alone, "The [balancer](/guides/shards.md#the-balancer) of a sharded cluster."]
      balancer.enabled: [Left alone, Whether the balancer runs.]
      balancer.window: [Left alone, "The hours in which it runs, as `start` and `stop` in UTC. `false` removes them."]
      default_write_concern: ["Left alone; `majority` with an arbiter", "`majority`, a number, or a mapping of `w`, `j` and `wtimeout`. A number cannot exceed any replica set's data-bearing members."]
      feature_compatibility_version: [Left alone, 'Such as `"8.0"`. It is never lowered. See [upgrades](/guides/upgrades.md#mongodb).']
      labels: [None, "Labels for the cluster's objects, except its claims, its lock and its history."]
      cluster_domain: ["`cluster.local`", The DNS domain of the Kubernetes cluster. It cannot change once the cluster exists.]
      paused: ["`false`", "[Stops the cluster](/guides/teardown.md#pausing), and keeps its data."]
      deletion_protection: ["`true`", "Makes [`destroy`](/guides/teardown.md#destroying) refuse."]
      allow_unsafe: ["`false`", "Accepts an [unsafe layout](/reference/inventory.md#limits), an image of an older release than the members run, and whatever else a refusal says that it waives."]
      sites: [None, "The inventory hosts that are [sites of one cluster](/guides/sites.md). Each is a name, or a mapping."]
      sites[].host: [Required, The inventory host.]
      sites[].state: ["`present`", "`absent` marks a site that is lost or is to leave."]
      join: [None, "[A replica set that exists](/migrations/machines.md), which the pods join."]
      join.seeds: [Required, "Some of its members, each as `HOST:PORT`."]
      join.keyfile_secret_ref: [Required, "The `name` and `key` of a Secret with its keyfile."]
      adopt_from: [None, "What runs the database that [`discover` and `adopt`](/migrations/adoption.md) are for. Until it is adopted, `deploy` refuses."]
      percona_cr: [None, "The path of a [Percona file](/migrations/percona-file.md) on the control host. Variables beside it win."]
      percona_ignore: [None, "Fields of that file to go on without, such as `encryption`."]

  - title: Reaching Kubernetes
    at: ""
    intro: "[Logging in to Kubernetes](/reference/kubernetes.md) covers plugins, impersonation and proxies."
    options:
      kubeconfig: ["`K8S_AUTH_*`, then `KUBECONFIG`, then `~/.kube/config`", "A kubeconfig's path, or its content."]
      context: ["`K8S_AUTH_CONTEXT`, then the current one", A context in that kubeconfig.]
      kube_server: [None, The URL of the API server that is meant. A run that would reach another fails.]

  - title: One run
    at: ""
    intro: "These are usually given with `-e` or in an AWX survey, so a list may be text with commas. Ansible cuts `-e NAME=VALUE` at a space. Such a value is refused, unless the rest has an `=` and so reads as another variable. [Playbooks](/reference/playbooks.md) says which playbook reads which."
    options:
      only: [Everything, "Limits `deploy` to these parts, and leaves the rest pending. `--tags` and `--skip-tags` take the same words, unless a playbook of yours imports `deploy`."]
      plan_id: [Any plan, "`deploy` and `atlas` change nothing unless their plan has one of these IDs. The other playbooks that write warn that it has no effect."]
      allow_disruption: ["`election`", "The most that any playbook may cause: `none` refuses restarts and elections, and `restart` refuses elections. It guards pods and not data, so a restore that restarts nothing runs under `none`."]
      confirm: [None, "The names of the clusters on which `resync`, `restore`, `recover`, `adopt` and `destroy` may run. They skip the others, and fail on a name that no host has or that two share. `deploy` needs it to move volumes, to shrink an oplog that was enlarged by hand, to change the encryption of data, and to shard a replica set."]
      timeout: ["`300`", "How many seconds one wait may last without progress. A wait for a whole cluster, or all its routers, to stop gets the pods' grace period on top."]
      max_replication_lag: ["`2`", How many seconds the other voters may be behind when a rollout takes one down.]
      serial: [All at once, "How many clusters to take at a time, as Ansible's `serial`. No batch starts after a failure. If hosts differ, the first in the run that has a value decides."]
      members: [All, "The pods that `restart`, `resync` or `switchover` is for, or the survivors for `recover`. The last two also take a site, or an external member's address."]
      fail_on: [Nothing, "The [states](/guides/status.md#states) that make `status` fail."]
      report: [None, "Where `status` writes [the fleet page](/guides/status.md#the-fleet-page)."]
      diagnose_to: [The current folder, "The folder in which `diagnose` makes [its bundle](/runbooks/support-bundle.md)."]
      restore_from: [None, "The backup to restore: its name, or `latest` for the newest that is done. A drill takes the latest by default."]
      restore_time: [None, "A moment with its zone, such as `2026-03-01T14:30:00Z`. Writes before it are restored, starting from the newest backup that leads there unless one is named. It needs `pitr`."]
      restore_namespaces: [Everything, "The databases, as `DB`, and collections, as `DB.COLLECTION`, to [bring back](/runbooks/one-collection.md)."]
      restore_as: [None, "A new name for the one entry of `mongodb_restore_namespaces`."]
      restore_users: ["`true`", "`false` keeps the cluster's own users and roles."]
      restore_skip: [None, "The [safeguards](/reference/restores.md#before-anything-is-dropped) to do without."]
      restore_source: [The cluster's own, "[Another cluster's backups](/runbooks/restore.md#from-another-cluster): `NAMESPACE/NAME` in this cluster's storage, or a mapping."]
      restore_source.namespace: [The target's, The source cluster's namespace.]
      restore_source.name: [The target's, The source cluster's name.]
      restore_source.folder: ["`NAMESPACE/NAME`", "The folder of its backups, in place of those two."]
      restore_source.storage: [The target's, "Another [storage](#backup-storage). Its claim or Secrets must be in the target's namespace."]
      restore_source.rewrite_marker: ["`false`", "It is needed to restore to a time from object storage, where PBM rewrites its marker file `.pbm.init` in the source. If the source has none, PBM writes one in any case."]
      rotate: [None, "What [`rotate`](/guides/rotation.md) replaces."]
      rotate_users: [All with generated passwords, "Whose passwords to replace, as `USER` or `DB.USER`."]
      rotate_overlap: ["`0`", "For how many seconds [the old logins go on working](/guides/rotation.md#with-no-gap)."]
      recover: [None, "What `recover` mends: [a lost majority](/runbooks/lost-majority.md) or [lost Secrets](/runbooks/lost-secrets.md)."]
      adopt_step: ["`take`", "The [step of an adoption](/migrations/adoption.md#the-steps): `take`, `back` or `finish`."]
      discover_to: [None, "The `host_vars` file that `discover` writes. Without it, the variables are printed."]
      destroy_volumes: ["`false`", "Makes `destroy` delete the data too."]

  - title: A replica set
    at: replsets\[\]|config_server
    intro: "An entry of `mongodb_replsets` is also the [group](#a-member-group) of its data members. `mongodb_config_server` takes these too, except `name`, `state` and `arbiter`."
    options:
      name: [Required, Its name in Kubernetes. It cannot change.]
      set_name: ["Its `name`", "Its name in MongoDB, which is also the shard's. It cannot change."]
      state: ["`present`", "`absent` [drains and removes a shard](/guides/shards.md#removing-a-shard)."]
      hidden: [None, "A group of hidden members. `{}` gives one."]
      nonvoting: [None, "A group of members that serve reads and do not vote. `{}` gives one."]
      arbiter: [None, "`{}` gives it an arbiter."]
      external: [None, "[Members that are not its pods](/migrations/machines.md#external-members). Each is `HOST:PORT`, or a mapping."]
      external[].host: [Required, The member's name in the replica set config. The port is 27017 unless it is given.]
      external[].state: ["`present`", "`absent` removes it from the set. Its server and its data are left alone."]
      external[].votes: ["As it is, or 0 if it is new", Its vote.]
      external[].priority: [As it is, A priority above 0 gives it a vote.]
      external[].hidden: [As it is, Whether it is hidden from clients.]
      external[].tags: [As they are, Its replica set tags.]

  - title: A member group
    at: &group (replsets\[\]|config_server)(\.(hidden|nonvoting|arbiter))?|mongos|member_defaults
    intro: "A group is one StatefulSet. It takes these options, the [container options](#container-options) and the [pod options](#pod-options), unless [its kind refuses them](/reference/inventory.md#what-each-kind-refuses)."
    options:
      size: ["3; routers 2; hidden, non-voting and arbiter 1", The number of pods. Only those last three kinds take 0.]
      storage: [See below, "Each member's [volume](/guides/storage.md)."]
      storage.size: ["`10Gi`; arbiter `1Gi`", "A Kubernetes quantity, such as `10Gi` or `10G`. `10GB` and a bare `10` are refused."]
      storage.class: [The default StorageClass, The StorageClass.]
      storage.autoscale: ["Off", "Lets `deploy` [grow volumes that are filling](/guides/storage.md#autoscaling). `size` is then a minimum."]
      storage.autoscale.threshold: ["`80`", How many percent full a member must be.]
      storage.autoscale.step: [Required, How much one run adds.]
      storage.autoscale.max: [Required, The largest size.]
      configuration: [None, "The content of mongod.conf or mongos.conf, as a mapping or as YAML text. Some settings [change with no restart](/guides/settings.md). `net.port` is 27017, is the same for all groups of a replica set, and cannot change."]
      quiesce_period: ["`2`", How many seconds a stopping server gives its clients to finish.]
      votes: ["1; hidden 0", Each member's vote.]
      priority: ["1", "Each member's priority in an election. A member with no vote has 0."]
      tags: [None, Replica set tags.]
      overrides: [None, "The `votes`, `priority` and `tags` of single members, by the number at the end of the pod's name."]
      secondary_delay_secs: ["`0`", "For `hidden` alone: how far [it stays behind](/guides/members.md#delayed-members)."]
      hook_script: [None, "A [script](#hooks) that runs before the server."]
      expose: ["Off", "[Services for clients outside Kubernetes](#outside-access). `true` takes the defaults."]

  - title: Container options
    at: [*group, 'backup(\.throwaway)?|monitoring|tls\.auto_reload|addons\[\]\.revisions\[\]']
    intro: "A member group takes these for its server's container. Backups, monitoring, `auto_reload` and add-ons take them for their own."
    options:
      resources: [None, "The container's `requests` and `limits`. A member sizes its cache from its memory limit."]
      env: [None, "Environment variables, as a mapping of names to values or as a Kubernetes list."]
      env_from: &of_container [None, The container's field of that name.]
      image_pull_policy: *of_container
      container_security_context: ["A read-only root; no capabilities or escalation", It is merged over the default. A null drops a field.]

  - title: Pod options
    at: [*group, 'addons\[\]\.revisions\[\]']
    intro: "Every member group takes these. Add-ons take `annotations`, `node_selector`, `tolerations` and `pod_security_context`."
    options:
      labels: [None, Labels for the pods and their StatefulSet.]
      annotations: [None, Annotations for the pods.]
      anti_affinity: ["`preferred`", "Keeps a replica set's pods, or the routers, on [different nodes and zones](/guides/nodes.md). It is added to `affinity`."]
      service_account_name: ["`NAME-mongodb`, which is created", "An account of your own, which must exist."]
      pod_security_context: ["Non-root; user, group and `fsGroup` 999; `RuntimeDefault` seccomp", It is merged over the default. A null drops a field.]
      termination_grace_period_seconds: ["`quiesce_period` + 120", "It must exceed `quiesce_period`."]
      sidecars: [None, Containers to add to the pod.]
      init_containers: [None, Init containers to add to the pod.]
      volumes: [None, Volumes to add to the pod.]
      volume_mounts: [None, Mounts to add to the server's container.]
      affinity: &of_pod [None, The pod's field of that name.]
      node_selector: *of_pod
      tolerations: *of_pod
      topology_spread_constraints: *of_pod
      priority_class_name: *of_pod
      runtime_class_name: *of_pod
      scheduler_name: *of_pod
      host_aliases: *of_pod

  - title: Hooks
    at: .*\.hook_script
    intro: "The options of a [`hook_script`](/guides/hooks.md)."
    options:
      script: [None, "The script, of at most 1 MiB. CRLF and a byte-order mark are dropped. It is kept in an immutable ConfigMap until no pod uses it."]
      config_map_ref: [None, "The `name` of a ConfigMap of yours with the key `hook.sh`. It wins over `script`, and is mounted whole at `/etc/operatorless/hook`."]
      timeout: ["`300`", How many seconds the script may take.]

  - title: Outside access
    at: .*\.expose
    intro: "The options of a group's [`expose`](/guides/outside-access.md). In `host` and in the values of `annotations`, `{pod}` stands for the pod's name and `{ordinal}` for its number."
    options:
      enabled: &enabled ["`true`", "`false` turns it off, and keeps the other options."]
      type: ["`ClusterIP`", The type of the Services.]
      host: [None, "The name that outside clients dial. Without it, there are only Services."]
      advertise: ["`false`", "Makes the outside address the member's own in the replica set config, for [members elsewhere](/migrations/machines.md). It needs no TLS, and may be an IP address. The pods must reach it too, each also its own. The Service must then keep its `type` and node port."]
      port: ["The node port for `NodePort`, else MongoDB's", "The port that outside clients dial, if something in between maps it. It needs `host`. The Service keeps MongoDB's port."]
      node_port: [Kubernetes picks, "Member 0's node port. Member N gets this plus N. `NodePort` with `host` needs this or `port`."]
      labels: [None, Labels for the Services.]
      annotations: [None, Annotations for the Services.]
      external_traffic_policy: [Kubernetes', "The Service's field. It is not for `ClusterIP`."]
      load_balancer_class: &of_balancer [None, "The Service's field, for `LoadBalancer`."]
      load_balancer_source_ranges: *of_balancer

  - title: Users and roles
    at: (users|roles)\[\]
    intro: "The options of an entry in [`mongodb_users` or `mongodb_roles`](/guides/users.md)."
    options:
      name: [Required, "Not `operatorless`, `operatorless-backup` or `__system`. A role cannot have a built-in role's name."]
      db: ["`admin`", "The database that holds it, which is a user's `authSource`. It cannot be `local`. A user of [`$external`](/guides/x509.md#users) has no password."]
      roles: [None, "Each is `ROLE`, `ROLE@DB` or `{role: ROLE, db: DB}`. A bare `ROLE` is looked up in `db`, or in `admin` for built-in roles that exist only there."]
      state: ["`present`", "`absent` drops it, and a user's Secret too. **One that is merely taken off the list stays.**"]
      adopt: ["`false`", "Takes over one that the collection did not make, and replaces its password, roles and privileges. Without it, listing such a one is an error, and `absent` leaves it alone."]
      authentication_restrictions: [None, "[Where it may log in from](/guides/users.md#restrictions). Each entry has `client_source`, `server_address`, or both."]
      password: [Generated, "A user's password, best from Ansible Vault. Quote one that looks like a number."]
      password_secret_ref: [None, "In place of `password`, the `name` of a Secret of yours in the namespace, and its `key` (`password`)."]
      client_certificate: [Where it can have one, "For a user of `$external`: `false` gives it no certificate, and `true` fails where it can have none."]
      privileges: [None, "A role's list of `resource` and `actions`. A resource is `db` with `collection` or `system_buckets`, where `\"\"` stands for all; or `cluster: true`; or `any_resource: true`."]

  - title: TLS
    at: tls
    intro: "The options of [`mongodb_tls`](/guides/certificates.md)."
    options:
      mode: ["`requireTLS`", "It [moves one step with each deploy](/guides/certificates.md#changing-the-tls-mode)."]
      secret_name: [None, "A Secret with [your own certificate](/guides/certificates.md#your-own-certificate)."]
      issuer_ref: [None, "The `name`, and optionally the `kind` and `group`, of an issuer of [cert-manager](/guides/certificates.md#cert-manager)."]
      extra_names: [None, More DNS names and IP addresses. It is not for your own certificate.]
      duration: ["`10y`, or cert-manager's default", "A certificate's life, from `1m` to `10y`, in `s`, `m`, `h`, `d` and `y`. cert-manager needs at least `1h`. It is not for your own certificate."]
      trust_delay: ["`0`", "How many seconds clients get to take up [a new CA](/guides/certificates.md#replacing-the-ca)."]
      auto_reload: ["`false`", "Pods [load a renewed certificate](/guides/certificates.md#renewing-with-no-run) by themselves. It is not for a generated one."]
      auto_reload.enabled: *enabled
      member_auth: ["`keyfile`", "How [members log in to each other](/guides/x509.md#members)."]
      cluster_secret_name: [None, "A Secret with [a second certificate](/guides/x509.md#a-second-certificate-for-members), which members present to each other."]
      client_certificates: ["`optional`", "Whether [clients must present a certificate](/guides/x509.md#client-certificates)."]

  - title: Backups
    at: backup
    intro: "The options of [`mongodb_backup`](/guides/backups.md). Its Jobs take `service_account_name`, `pod_security_context`, `labels`, `annotations`, `node_selector`, `tolerations` and `host_aliases` from the replica set's data members, or from the config servers if the cluster is sharded."
    options:
      enabled: *enabled
      engine: ["`pbm`", "[Percona Backup for MongoDB, or mongodump](/guides/backups.md#choosing-an-engine)."]
      storage: [Required, "One kind of [storage](#backup-storage)."]
      schedules: [None, "When to back up. Each is the CronJob `NAME-backup-SCHEDULE`, whose name has at most 52 characters."]
      schedules[].name: [Required, "It has lower-case letters, digits and hyphens."]
      schedules[].schedule: [Required, "Five cron fields, or a macro such as `@daily`."]
      schedules[].time_zone: ["`Etc/UTC`", "The zone of `schedule`."]
      schedules[].keep: [No limit, "How many [periods](/reference/backups.md#retention), such as days or weeks, to keep."]
      schedules[].type: &logical ["`logical`", Physical and incremental backups are refused.]
      pitr: ["Off", "Saves the oplog, for restores to a point in time. `deploy` takes a first backup if there is none. It needs `pbm`."]
      pitr.enabled: *enabled
      pitr.interval: ["`600`", The seconds between savings of the oplog.]
      type: *logical
      image: ["`DEFAULT_BACKUP_IMAGE`; for `mongodump`, `mongodb_image`", The image of the agents and Jobs. A cluster keeps the default of PBM that it began with.]
      timeout: ["`43200`", How many seconds one backup or restore may take.]
      hook_script: [None, "A [script](#hooks) that runs [before the agent or the dump](/guides/hooks.md#for-backups)."]
      throwaway: [See below, "[The cluster for drills and rehearsals](/reference/restores.md#the-throwaway-cluster). By default, its `resources` are requests of `100m` and `256Mi` and a memory limit of `2Gi`, for each server."]
      throwaway.size: [The members', The size of its claim for each replica set.]
      throwaway.class: [The members', The class of those claims.]

  - title: Backup storage
    at: (backup|restore_source)\.storage
    intro: "Give one kind. Every kind but `volume` needs `pbm`, and also takes [`credentials_secret`, `credentials` and `ca_secret`](/guides/backups.md#object-storage)."
    options:
      volume: [None, "A volume, given by one of `size`, `claim_name` and `source`."]
      volume.size: [None, "The size of the new claim `NAME-backups`. Once the claim has a volume, this can only grow."]
      volume.class: [The default StorageClass, That claim's class. It cannot change once the claim has a volume.]
      volume.access_mode: ["`ReadWriteMany`; for `mongodump`, `ReadWriteOnce`", That claim's access mode. It cannot change either.]
      volume.claim_name: [None, A claim of yours.]
      volume.source: [None, "A Kubernetes volume source, such as `nfs`."]
      s3: [None, "For AWS and anything compatible: `bucket`, and PBM's other S3 settings in its spelling or in snake_case, such as `region`, `prefix`, `endpoint_url` and `force_path_style`."]
      minio: &passed [None, "`bucket`, and PBM's other settings in its own spelling. They are passed on unchecked."]
      gcs: *passed
      oss: *passed
      oci: *passed
      azure: [None, "The same, with `container` in place of `bucket`."]

  - title: Monitoring
    at: monitoring
    intro: "The options of [`mongodb_monitoring`](/guides/monitoring.md)."
    options:
      enabled: *enabled
      image: ["`DEFAULT_EXPORTER_IMAGE`", The exporter. A cluster keeps the default that it began with.]
      command: [The image's, The exporter's command.]
      extra_args: [None, "Arguments after `--compatible-mode` and `--collector.diagnosticdata`, and on members `--collector.replicasetstatus` and `--collector.dbstats`."]
      labels: [None, "Labels for the PodMonitor and the PrometheusRule, so that your Prometheus selects them."]
      interval: ["`30`", "The seconds between scrapes. `1` counts as `2`, because the exporter keeps one second of each scrape in reserve."]
      lag_seconds: ["`30`", "The limit of `MongoDBReplicationLag`. An idle primary writes once in 10 s, so keep it above that."]
      oplog_hours: ["`24`", "The limit of `MongoDBShortOplogWindow`."]
      disk_percent: ["`85`", "The limit of `MongoDBDiskFilling`."]
      drill_days: ["`35`", "The limit of `MongoDBDrillOverdue`."]

  - title: Maintenance windows
    at: maintenance_window(\[\])?
    intro: "The options of a [`mongodb_maintenance_window`](/guides/windows.md)."
    options:
      schedule: [Required, "When the window opens, as a cron schedule."]
      duration: [Required, "How long it stays open, such as `90m` or `4h`."]
      time_zone: [UTC, The zone of the schedule.]

  - title: Encryption
    at: encryption
    intro: "The options of [`mongodb_encryption`](/guides/encryption.md)."
    options:
      enabled: *enabled
      key_secret_ref: [A generated key, "The `name` of a Secret of yours, and its `key` (`encryption-key`). It holds what `openssl rand -base64 32` prints."]
      vault: [None, Each member makes a key and keeps it in HashiCorp Vault. Only Percona's server can do this.]
      vault.server_name: [Required, "Vault's host, which must serve TLS."]
      vault.port: ["`8200`", Vault's port.]
      vault.secret: [Required, "A path in a KV engine of version 2, such as `secret/data/orders`. Each member uses `PATH/POD`."]
      vault.token_secret_ref: [Required, "The `name` of a Secret with a token, and its `key` (`token`). A member reads it as it starts."]
      vault.ca_secret_ref: [The image's CAs, "The `name` of a Secret with Vault's CA, and its `key` (`ca.crt`)."]

  - title: Network policies
    at: network_policy
    intro: "The options of [`mongodb_network_policy`](/guides/network-policies.md). Each peer is written as in a NetworkPolicy."
    options:
      enabled: *enabled
      clients: [None, "Who may connect to the routers, or to the members of a cluster that has none. Add-ons always may."]
      prometheus: ["Pods with the label `app.kubernetes.io/name: prometheus`, in any namespace", "Who may read the metrics, if monitoring is on."]
      members: [None, Where the external members are. They may connect to every server.]

  - title: Add-ons
    at: addons\[\]
    intro: "The options of an entry in [`mongodb_addons`](/guides/addons.md)."
    options:
      name: [Required, The add-on's name.]
      user: [None, "`admin`, `monitor` or one of `mongodb_users`, as `USER` or `DB.USER`. Its connection Secret is mounted at `/etc/mongodb`, and its URI is in `MONGODB_URI`."]
      revisions: [Required, Its revisions.]
      revisions[].name: [Required, The revision's name.]
      revisions[].state: [Required, "At most one is active. With only a name and a state, a revision starts nothing."]
      revisions[].image: [Required with any other option, "The image. The container is called `main`."]
      revisions[].command: [The image's, The container's command.]
      revisions[].args: [The image's, The container's arguments.]
      revisions[].replicas: ["1", The number of pods.]
      revisions[].port: [None, Where it listens. A pod is ready once this is open.]
      revisions[].tls_secret: [None, "A Secret to mount at `/etc/tls`. Without `port`, the Service has 9443."]
      revisions[].secrets: [None, "More Secrets to mount, each with `name` and `path`."]
      revisions[].image_pull_secrets: [None, "Its own pull Secrets. It does not inherit `mongodb_image_pull_secrets`."]
      revisions[].pull_secrets_from: [None, A ServiceAccount whose pull Secrets it gets as well.]
      revisions[].runtime_config_ref: [None, "A ConfigMap that [overrides the pod spec](/guides/addons.md#runtime-config)."]

# The description of each of these covers what is inside it.
whole: >-
  .*(_ref|_secrets_from|resources|overrides|image_pull_secrets|privileges|authentication_restrictions|\]\.roles|\]\.secrets)|
  default_write_concern|balancer\.window|network_policy\.\w+

# What each playbook does, and the variables that it reads beside those which its own file names.
playbooks:
  deploy: ["Makes each cluster match the inventory. See [making a change](/guides/changes.md).", [only, plan_id, confirm]]
  plan: ["Plans a deploy for a later job, and writes nothing. It passes on the artifact `mongodb_plans`. See [AWX](/guides/awx.md#plan-approve-apply).", [only]]
  apply: ["Deploys the plans in `mongodb_plans`, and refuses to run without them.", [only, confirm]]
  status: ["Shows [health, drift and the last run](/guides/status.md). It writes nothing.", []]
  diagnose: ["Gathers [a bundle for a support case](/runbooks/support-bundle.md). It changes no cluster.", []]
  restart: ["[Restarts members](/guides/changes.md#restarting-and-moving-the-primary), one voter at a time.", []]
  switchover: ["[Moves the primary](/guides/changes.md#restarting-and-moving-the-primary).", []]
  resync: ["Deletes members' volumes, and [refills them from the others](/runbooks/bad-member.md).", []]
  backup: ["[Takes a backup](/guides/backups.md#taking-and-listing) now.", []]
  backups: [Lists the backups., []]
  restore: ["Brings back [everything](/runbooks/restore.md), or [some collections](/runbooks/one-collection.md).", []]
  drill: ["[Proves a backup](/guides/drills.md) by restoring it into a throwaway cluster.", []]
  rotate: ["[Replaces passwords, the keyfile or certificates](/guides/rotation.md).", []]
  recover: ["Mends [a lost majority](/runbooks/lost-majority.md) or [lost Secrets](/runbooks/lost-secrets.md).", []]
  destroy: ["[Removes a cluster](/guides/teardown.md#destroying).", [deletion_protection]]
  discover: ["Describes [a database that another tool runs](/migrations/adoption.md), as an inventory.", []]
  adopt: ["Takes that database over, or hands it back.", []]
  atlas: ["Keeps the [Atlas deployments](/guides/atlas.md) of the group `mongodb_atlas`.", [plan_id]]
