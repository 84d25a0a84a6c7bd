# Argo Rollouts. Source: argoproj/argo-rollouts, pkg/apis/rollouts/v1alpha1/{types,analysis_types,experiment_types}.go
# and utils/{conditions/conditions,annotations/annotations}.go.
- groups: [argoproj.io]
  kinds: [Rollout]
  rules:
  - {if: [stale], then: Progressing}
  - if:
    - .spec.workloadRef
    - .status.workloadObservedGeneration < .metadata.annotations["rollout.argoproj.io/workload-generation"]
    then: Progressing
    say: Its controller has not seen the latest change to the workload yet
  - {if: [.status.phase = Healthy], then: Healthy, say: "{.status.message}"}
  - {if: [.status.phase = Paused], then: Suspended, say: "{.status.message}"}
  - {if: [.status.phase = Degraded], then: Degraded, say: "{.status.message}"}
  - {if: [.status.phase], then: Progressing, say: "{.status.message}"}
  # Before version 1.0 there is no phase.
  - {if: [InvalidSpec=True], then: Degraded}
  - {if: ["Progressing=*/ProgressDeadlineExceeded|RolloutAborted"], then: Degraded}
  - {if: [.status.pauseConditions], then: Suspended, say: "Paused: {.status.pauseConditions[].reason}"}
  - {if: [.spec.paused], then: Suspended, say: The rollout is paused}
  - if:
    - .status.currentPodHash
    - not .status.updatedReplicas < .spec.replicas
    - not .status.availableReplicas < .status.updatedReplicas
    - .spec.strategy.blueGreen
    - not .status.blueGreen.activeSelector != .status.currentPodHash
    - not .status.stableRS
    then: Healthy
  - {if: [.spec.strategy.canary, .status.updatedReplicas < .status.replicas], then: Progressing, say: Old Pods are still running}
  - if: [.status.currentPodHash, .status.updatedReplicas < .spec.replicas]
    then: Progressing
    say: Not all Pods are updated yet
  - {if: [.status.availableReplicas < .status.updatedReplicas], then: Progressing, say: Not all Pods are available yet}
  - {if: [.status.stableRS, not .status.stableRS != .status.currentPodHash], then: Healthy}
  - {if: [.status.canary.stableRS, not .status.canary.stableRS != .status.currentPodHash], then: Healthy}

- groups: [argoproj.io]
  kinds: [AnalysisRun, Experiment]
  rules:
  - {if: [.status.phase = Successful], then: Healthy, say: "{.status.message}"}
  - {if: [.status.phase = Failed|Error, .status.message], then: Degraded, say: "{.status.message}"}
  - {if: [.status.phase = Failed|Error], then: Degraded, say: "It ended as {.status.phase}"}
  - {if: [.status.phase = Inconclusive], then: Unknown, say: "It was inconclusive. {.status.message}"}
  - {if: [.status.phase], then: Progressing, say: "{.status.phase}"}

# Argo Workflows. Source: argoproj/argo-workflows,
# pkg/apis/workflow/v1alpha1/{workflow_phase,workflow_types,cron_workflow_types}.go.
- groups: [argoproj.io]
  kinds: [Workflow]
  rules:
  - {if: [.status.phase = Succeeded], then: Healthy, say: "{.status.message}"}
  - {if: [.status.phase = Failed|Error], then: Degraded, say: "{.status.message}"}
  - {if: [.spec.suspend], then: Suspended, say: The workflow is suspended}
  - {if: [.status.phase = Pending|Running], then: Progressing, say: "{.status.message}"}
  - {if: [.status.phase], then: Unknown, say: "Its phase is {.status.phase}"}

# It has no status until its first run. Like a CronJob, a suspended one holds up no sync.
- groups: [argoproj.io]
  kinds: [CronWorkflow]
  rules:
  - {if: [SpecError|SubmissionError=True], then: Degraded}
  - {then: Healthy}

# Source: argoproj/argo-cd, pkg/apis/application/v1alpha1/applicationset_types.go.
- groups: [argoproj.io]
  kinds: [ApplicationSet]
  rules:
  - {if: [ErrorOccurred|InvalidRolloutConfig=True], then: Degraded}
  - {if: [ResourcesUpToDate|ParametersGenerated=False], then: Degraded}
  - {if: [RolloutProgressing=True], then: Progressing}
  - {if: [ResourcesUpToDate=True], then: Healthy}

# Argo Events. Source: argoproj/argo-events, pkg/apis/events.
- groups: [argoproj.io]
  kinds: [EventBus, EventSource, Sensor]
  rules:
  - {if: ["*=False"], then: Degraded}
  - {if: ["*=Unknown"], then: Progressing}
  - {if: [Deployed=True], then: Healthy}
