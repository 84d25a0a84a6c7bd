# Source: fluxcd/flagger, pkg/apis/flagger/v1beta1/status.go.
- groups: [flagger.app]
  kinds: [Canary]
  rules:
  - {if: [.spec.suspend], then: Suspended, say: It is suspended}
  state:
    in: .status.phase
    why: .status.conditions[].message
    Healthy: Initialized|Succeeded
    Suspended: Waiting|WaitingPromotion
    Degraded: Failed

# Source: keptn/lifecycle-toolkit, lifecycle-operator/apis/lifecycle/v1 and metrics-operator/api/v1.
- groups: [lifecycle.keptn.sh]
  kinds: [KeptnAppVersion, KeptnTask, KeptnWorkloadInstance, KeptnWorkloadVersion]
  state: {in: .status.status, why: .status.message, Healthy: Succeeded|Warning|Deprecated, Degraded: Failed}

- groups: [lifecycle.keptn.sh]
  kinds: [KeptnEvaluation]
  state: {in: .status.overallStatus, Healthy: Succeeded|Warning, Degraded: Failed}

- groups: [metrics.keptn.sh]
  kinds: [Analysis]
  rules:
  - {if: [.status.pass], then: Healthy}
  - {if: [.status.warning], then: Healthy, say: It passed with a warning}
  - {if: [.status.state = Completed], then: Degraded, say: It has missed its objectives}

- groups: [metrics.keptn.sh]
  kinds: [KeptnMetric]
  rules:
  - {if: [.status.errMsg], then: Degraded, say: "{.status.errMsg}"}
  - {if: [".status.intervalResults[].errMsg"], then: Degraded, say: "{.status.intervalResults[].errMsg}"}
  - {if: [.status.value], then: Healthy}
  - {if: [.status.intervalResults], then: Healthy}

# Source: argoproj-labs/gitops-promoter, api/v1alpha1 and internal/types/conditions.
- groups: [promoter.argoproj.io]
  kinds: [ArgoCDCommitStatus]
  rules:
  - {if: [Ready=True, not .status.applicationsSelected], then: Progressing, say: It selects no Application}
  like: ready

# These have done their job once the Git host knows of them, whatever they tell it.
- groups: [promoter.argoproj.io]
  kinds: [CommitStatus, PullRequest]
  like: ready

- groups: [promoter.argoproj.io]
  kinds: [ChangeTransferPolicy]
  rules:
  - &failed {if: [Ready=False], then: Degraded}
  - &unreported {if: [not Ready=True], then: Progressing, say: Its controller has not reported on the latest change}
  - {if: [.status.proposed.dry.sha != .status.active.dry.sha], then: Progressing, say: A change waits to be promoted}
  - {if: [.status.active.dry.sha], then: Healthy}

- groups: [promoter.argoproj.io]
  kinds: [PromotionStrategy]
  rules:
  - *failed
  - *unreported
  - if: [".status.environments[].proposed.dry.sha != .status.environments[].active.dry.sha"]
    then: Progressing
    say: A change waits to be promoted
  - if: [".status.environments[].active.commitStatuses[].phase = pending"]
    then: Progressing
    say: An environment waits for its checks
  - {if: [".status.environments[].active.dry.sha"], then: Healthy}

# Source: karmada-io/api, work/v1alpha2/binding_types.go.
- groups: [work.karmada.io]
  kinds: [ClusterResourceBinding, ResourceBinding]
  rules:
  - {if: [Scheduled=False], then: Degraded}
  - if: [.status.schedulerObservedGeneration, .status.schedulerObservedGeneration < .metadata.generation]
    then: Progressing
    say: The latest change has not been scheduled yet
  - if: [".status.aggregatedStatus[].appliedMessage"]
    then: Degraded
    say: "{.status.aggregatedStatus[].appliedMessage}"
  - {if: [not FullyApplied=True], then: Progressing, say: It has not been applied in every cluster yet}
  - {if: [".status.aggregatedStatus[].applied = false"], then: Degraded, say: A cluster has not applied it}
  # Unknown is the health of a kind that Karmada has no check for.
  state: {in: ".status.aggregatedStatus[].health", Healthy: Healthy|Unknown, Degraded: Unhealthy}

# Source: ansible/awx-resource-operator, roles/job_runner, which passes on the status of AWX's job.
- groups: [tower.ansible.com]
  kinds: [AnsibleJob]
  state:
    in: .status.ansibleJobResult.status
    why: .status.ansibleJobResult.error_message
    Healthy: successful
    Degraded: failed|error|canceled
