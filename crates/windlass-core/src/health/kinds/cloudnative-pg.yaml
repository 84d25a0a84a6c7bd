# Source: cloudnative-pg/cloudnative-pg, api/v1/{cluster,backup,pooler,database,databaserole,publication,subscription}_types.go
# and pkg/reconciler/hibernation/status.go.

- groups: [postgresql.cnpg.io]
  kinds: [Cluster]
  rules:
  - if: ['.metadata.annotations["cnpg.io/reconciliationLoop"] = disabled']
    then: Suspended
    say: Reconciliation is disabled
  - {if: [cnpg.io/hibernation=True], then: Suspended}
  # While hibernation waits for a healthy cluster, the phase tells what is wrong.
  - {if: [cnpg.io/hibernation=False/DeletingPods|WaitingPodsDeletion], then: Progressing}
  - {if: [cnpg.io/hibernation=False/WrongAnnotationValue], then: Degraded}
  - {if: [cnpg.io/hibernation=False, .status.phase = Cluster in healthy state], then: Progressing}
  - {if: [.status.phase = Cluster in healthy state], then: Healthy, say: "{.status.phase}"}
  - if: [.status.phase = Waiting for user action|Cluster upgrade delayed]
    then: Suspended
    say: &phase "{.status.phase}. {.status.phaseReason}"
  - if:
    - ".status.phase = Failing over|Cluster is unrecoverable*|Cluster is in an unrecoverable*|Cluster cannot*\
      |Cluster has incomplete*|Unable to*|Invalid*"
    then: Degraded
    say: *phase
  - {if: [.status.phase], then: Progressing, say: *phase}

- groups: [postgresql.cnpg.io]
  kinds: [Backup]
  rules:
  - {if: [.status.phase = completed], then: Healthy}
  - {if: [.status.phase = failed|walArchivingFailing|invalid*], then: Degraded, say: "{.status.phase}: {.status.error}"}

# Older versions report no phase.
- groups: [postgresql.cnpg.io]
  kinds: [Pooler]
  rules:
  - {if: [.status.phase = active], then: Healthy}
  - {if: [.status.phase = paused], then: Suspended, say: New connections are held}
  - {if: [.status.phase = failed], then: Degraded, say: "{.status.phaseReason}"}
  - {if: [.status.phase], then: Progressing, say: *phase}
  - {then: NoHealth}

# observedGeneration is that of the last success, so a failure is read first.
- groups: [postgresql.cnpg.io]
  kinds: [Database, DatabaseRole, Publication, Subscription]
  rules:
  - {if: [.status.applied = false], then: Degraded, say: "{.status.message}"}
  - {if: [stale], then: Progressing}
  - {if: [.status.applied = true], then: Healthy}
