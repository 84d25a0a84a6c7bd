# Argo Rollouts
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

# Argo Workflows
- groups: [argoproj.io]
  kinds: [Workflow]
  rules:
  - {if: [.status.phase = Succeeded], then: Healthy, say: "{.status.message}"}
  - {if: [.status.phase = Failed|Error], then: Degraded, say: "{.status.message}"}
  - {if: [.status.phase = Pending|Running], then: Progressing, say: "{.status.message}"}
  - {if: [.status.phase], then: Unknown, say: "Its phase is {.status.phase}"}

# It has no status until its first run.
- groups: [argoproj.io]
  kinds: [CronWorkflow]
  rules:
  - {if: [SpecError|SubmissionError=True], then: Degraded}
  - {then: Healthy}

- groups: [argoproj.io]
  kinds: [ApplicationSet]
  rules:
  - {if: [ErrorOccurred=True], then: Degraded}
  - {if: [ResourcesUpToDate|ParametersGenerated=False], then: Degraded}
  - {if: [RolloutProgressing=True], then: Progressing}
  - {if: [ResourcesUpToDate=True], then: Healthy}

# Argo Events
- groups: [argoproj.io]
  kinds: [EventBus, EventSource, Sensor]
  rules:
  - {if: ["*=False"], then: Degraded}
  - {if: ["*=Unknown"], then: Progressing}
  - {if: ["Deployed|Configured=True"], then: Healthy}
