- groups: [postgresql.cnpg.io]
  kinds: [Cluster]
  rules:
  - if: ['.metadata.annotations["cnpg.io/reconciliationLoop"] = disabled']
    then: Suspended
    say: Reconciliation is disabled
  - {if: [cnpg.io/hibernation=True], then: Suspended}
  - {if: [cnpg.io/hibernation=False], then: Progressing}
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

- groups: [postgresql.cnpg.io]
  kinds: [Database, Publication, Subscription]
  rules:
  - {if: [.status.applied = false], then: Degraded, say: "{.status.message}"}
  - {if: [stale], then: Progressing}
  - {if: [.status.applied = true], then: Healthy}
