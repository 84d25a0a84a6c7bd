# Source: kubernetes-sigs/cluster-api, api/core/{v1beta1,v1beta2}, api/addons/v1beta2, api/controlplane/kubeadm/v1beta2
# and docs/book/src/developer/providers/contracts; the EKS conditions are those of its AWS provider.

# v1beta1 sums up in Ready, whose severity tells waiting from failing. v1beta2 has Available, and no severity.
- groups: [cluster.x-k8s.io]
  kinds: [Cluster]
  rules:
  - &paused {if: [.spec.paused], then: Suspended, say: It is paused}
  - &paused-alone
    if: ['.metadata.annotations["cluster.x-k8s.io/paused"] = *']
    then: Suspended
    say: It is paused
  - &paused-by-cluster {if: [Paused=True], then: Suspended}
  - &failure {if: [.status.failureMessage], then: Degraded, say: "{.status.failureMessage}"}
  - &failed {if: [.status.phase = Failed], then: Degraded, say: Its phase is Failed}
  - &error {if: ["Ready=False/*/Error"], then: Degraded}
  - &stale {if: [stale], then: Progressing}
  - {if: [TopologyReconciled=False/ReconcileFailed|TopologyReconcileFailed], then: Degraded}
  - {if: [.status.phase = Provisioned, Ready=False, "not Ready=False/*/Info"], then: Degraded}
  # An upgrade that a person has deferred is no work in progress.
  - {if: ["TopologyReconciled=False/Cluster*|*Pending|LifecycleHookBlocking"], then: Progressing}
  - &changing {if: [RollingOut|ScalingUp|ScalingDown|Remediating|Updating=True], then: Progressing}
  - &waiting {if: [Ready|Available=False|Unknown], then: Progressing}
  - {if: [.status.phase = Provisioned], then: Healthy}
  - &phase {if: [.status.phase], then: Progressing, say: "Its phase is {.status.phase}"}

- groups: [cluster.x-k8s.io]
  kinds: [Machine, MachineDeployment, MachinePool]
  rules:
  - *paused
  - *paused-alone
  - *paused-by-cluster
  - *failure
  - *failed
  - *error
  - *stale
  - *changing
  - *waiting
  # Scaling is the phase of a pool whose size an autoscaler sets.
  - {if: [.status.phase = Running|Scaling], then: Healthy}
  - *phase

- groups: [cluster.x-k8s.io]
  kinds: [MachineSet]
  rules:
  - *paused-alone
  - *paused-by-cluster
  - *failure
  - *error
  - *stale
  - *changing
  - {if: [.status.readyReplicas < .spec.replicas], then: Progressing, say: Not all Machines are ready yet}
  - {if: [.status], then: Healthy}

- groups: [cluster.x-k8s.io]
  kinds: [MachineHealthCheck]
  rules:
  - *paused-alone
  - *paused-by-cluster
  - *stale
  - if: [.status.currentHealthy < .status.expectedMachines]
    then: Degraded
    say: "Not all of its {.status.expectedMachines} Machines are healthy"
  - {if: [RemediationAllowed=False], then: Degraded}
  - {if: [.status], then: Healthy}

- groups: [addons.cluster.x-k8s.io]
  kinds: [ClusterResourceSet]
  rules:
  - {if: [ResourcesApplied=False], then: Degraded}
  - {if: [ResourcesApplied=True], then: Healthy}
  # It reports no condition while it selects no cluster.
  - {if: [.status.observedGeneration, not stale, not .status.conditions], then: Healthy}

- groups: [controlplane.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
  kinds: ["*ControlPlane", "*Cluster", "*Machine", "*MachinePool"]
  rules:
  - *paused-alone
  - *paused-by-cluster
  - *failure
  - *error
  - *stale
  - *changing
  - {if: [EKSControlPlaneCreating|EKSControlPlaneUpdating=True], then: Progressing}
  - *waiting
  - {if: [Ready|Available=True], then: Healthy}
  - {if: [.status.ready], then: Healthy}
  - {if: [.status.initialization.provisioned], then: Healthy}
  - {if: [.status.initialization.controlPlaneInitialized], then: Healthy}
