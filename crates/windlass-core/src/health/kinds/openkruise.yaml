# Source: openkruise/kruise-api, apps/{v1alpha1,v1beta1}/*_types.go. A partition keeps some Pods at the old revision.

- groups: [apps.kruise.io]
  kinds: [CloneSet]
  rules:
  - &stale {if: [stale], then: Progressing}
  - &unseen {if: [not .status.observedGeneration], then: Progressing, say: Its controller has not seen it yet}
  - &failed {if: ["Failed*=True"], then: Degraded}
  - {if: [.spec.updateStrategy.paused], then: Suspended, say: Its update is paused}
  - &updating
    if: [.status.updatedReplicas < .status.expectedUpdatedReplicas]
    then: Progressing
    say: Not all Pods are updated yet
  - if: [.spec.updateStrategy.partition, .status.updatedReplicas < .status.replicas]
    then: Suspended
    say: &partition Its update stops at the partition
  like: replicas

- groups: [apps.kruise.io, game.kruise.io]
  kinds: [StatefulSet, GameServerSet]
  rules:
  - *stale
  - *unseen
  - *failed
  - &paused {if: [.spec.updateStrategy.rollingUpdate.paused], then: Suspended, say: Its update is paused}
  - if: [.spec.updateStrategy.rollingUpdate.partition, .status.updatedReplicas < .status.replicas]
    then: Suspended
    say: *partition
  - {if: [.spec.updateStrategy.type = OnDelete, not .status.readyReplicas < .spec.replicas], then: Healthy}
  like: replicas

- groups: [apps.kruise.io]
  kinds: [DaemonSet]
  rules:
  - *stale
  - *unseen
  - *paused
  - {if: [.spec.updateStrategy.type = OnDelete], then: Healthy}
  - if: [.spec.updateStrategy.rollingUpdate.partition, .status.updatedNumberScheduled < .status.desiredNumberScheduled]
    then: Suspended
    say: *partition
  - if: [.status.updatedNumberScheduled < .status.desiredNumberScheduled]
    then: Progressing
    say: Not all Pods are updated yet
  - {if: [.status.numberAvailable < .status.desiredNumberScheduled], then: Progressing, say: Not all Pods are available yet}
  - {then: Healthy}

- groups: [apps.kruise.io]
  kinds: [BroadcastJob]
  rules:
  - {if: [.status.phase = completed, .status.failed], then: Degraded, say: "It failed on {.status.failed} nodes"}
  # One that never completes waits for new nodes.
  - if: [.spec.completionPolicy.type = Never, .status.phase = running, not .status.succeeded < .status.desired]
    then: Healthy
  state: {in: .status.phase, Healthy: completed, Suspended: paused, Degraded: failed}

# It reports nothing of how its runs went.
- groups: [apps.kruise.io]
  kinds: [AdvancedCronJob]
  rules:
  - {if: [.spec.paused], then: Suspended, say: It is paused}
  - {if: [.status], then: Healthy}

# Source: openkruise/rollouts, api/v1beta1/rollout_types.go. Succeeded is False after a release that was rolled back.
- groups: [rollouts.kruise.io]
  kinds: [Rollout]
  rules:
  - *stale
  - {if: [.status.phase = Progressing, Progressing=True/Paused], then: Suspended}
  - if: [.status.phase = Progressing, ".status[].currentStepState = StepPaused"]
    then: Suspended
    say: "{.status.message}"
  - {if: [.status.phase = Healthy, Succeeded=False], then: Degraded, say: The last release was rolled back}
  state: {in: .status.phase, why: .status.message, Healthy: Healthy, Suspended: Disabled}

# Source: openkruise/kruise-game, apis/v1alpha1/gameserver_types.go.
- groups: [game.kruise.io]
  kinds: [GameServer]
  state: {in: .status.currentState, Healthy: Ready, Degraded: Crash, Unknown: Unknown}
