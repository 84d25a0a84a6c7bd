# Source: zalando/postgres-operator, pkg/apis/acid.zalan.do/v1/const.go.
- groups: [acid.zalan.do]
  kinds: [postgresql]
  state: {in: .status.PostgresClusterStatus, Healthy: Running, Degraded: "*Failed|Invalid"}

# Source: mariadb-operator/mariadb-operator, api/v1alpha1/condition_types.go and pkg/condition.
- groups: [k8s.mariadb.com, mariadb.mmontes.io]
  kinds: [MariaDB, Database, Grant, User]
  rules:
  - {if: [Ready=False/Suspended|Maintenance|Cordoned], then: Suspended}
  - {if: ["Ready=False/*Failed|*Error"], then: Degraded}
  like: becomes-ready

# A Job that has failed is complete too.
- groups: [k8s.mariadb.com]
  kinds: [Backup, SqlJob]
  rules:
  - {if: ["Complete=*/*Failed"], then: Degraded}
  - {if: ["Complete=*/JobSuspended"], then: Suspended}
  - {if: [Complete=True], then: Healthy}
  # One that runs on a schedule holds up no sync, like a CronJob. Only the message tells that its last run failed.
  - {if: ["Complete=False/CronJob*", ".status.conditions[].message = Failed"], then: Degraded}
  - {if: ["Complete=False/CronJob*"], then: Healthy}
  - {if: [Complete=False], then: Progressing}

# Source: percona/percona-xtradb-cluster-operator and percona/percona-server-mongodb-operator, AppState in pkg/apis.
# After an error, observedGeneration stays behind.
- groups: [pxc.percona.com, psmdb.percona.com]
  kinds: [PerconaXtraDBCluster, PerconaServerMongoDB]
  rules:
  - {if: [.status.state = error], then: Degraded, say: "The operator has failed. {.status.message}"}
  like: current
  state: {in: .status.state, Healthy: ready, Suspended: paused}

# Source: Altinity/clickhouse-operator, type_status.go in pkg/apis.
- groups: [clickhouse.altinity.com, clickhouse-keeper.altinity.com]
  kinds: [ClickHouseInstallation, ClickHouseKeeperInstallation]
  state: {in: .status.status, why: .status.error, Healthy: Completed, Degraded: Aborted}

# Source: rook/cassandra, pkg/apis/cassandra.rook.io/v1alpha1/types.go.
- groups: [cassandra.rook.io]
  kinds: [Cluster]
  conditions: [".status.racks[].conditions"]
  rules:
  - {if: [MemberLeaving=True], then: Progressing}
  - if: [".status.racks[].readyMembers < .spec.datacenter.racks[].members"]
    then: Progressing
    say: Not all members are ready yet
  - {if: [.status.racks], then: Healthy}

# Source: apache/solr-operator, api/v1beta1/solrcloud_types.go.
- groups: [solr.apache.org]
  kinds: [SolrCloud]
  rules:
  - &members {if: [.status.readyReplicas < .spec.replicas], then: Progressing, say: Not all Pods are ready yet}
  - {if: [.status.readyReplicas < .status.replicas], then: Progressing, say: Not all Pods are ready yet}
  - {if: [.status.upToDateNodes < .status.replicas], then: Progressing, say: Not all Pods are updated yet}
  - {if: [".status.replicas = *"], then: Healthy}

# Source: pravega/zookeeper-operator, api/v1beta1/status.go.
- groups: [zookeeper.pravega.io]
  kinds: [ZookeeperCluster]
  rules:
  - {if: [Error=True], then: Degraded}
  - {if: [Upgrading=True], then: Progressing}
  - *members
  - {if: [PodsReady=True], then: Healthy}
  # Older versions have no conditions.
  - {if: [not .status.conditions, .status.readyReplicas], then: Healthy}

# Source: ariga/atlas-operator, api/v1alpha1/reason.go. Older versions have Ready alone.
- groups: [db.atlasgo.io]
  kinds: [AtlasMigration, AtlasSchema]
  rules:
  - {if: [Ready=False/Reconciling|GettingDevDB|ApprovalPending, not Stalled=True], then: Progressing}
  like: stalls
