# Source: kubevirt/api, core/v1/types.go.
- groups: [kubevirt.io]
  kinds: [VirtualMachine]
  rules:
  - {if: [Failure=True], then: Degraded}
  - &paused {if: [Paused=True], then: Suspended}
  - {if: [.status.ready], then: Healthy, say: "{.status.printableStatus}"}
  # Older versions have no printable status.
  - {if: [not .status.printableStatus, .spec.running = false], then: Suspended, say: It is stopped}
  state:
    in: .status.printableStatus
    Suspended: Stopped|Paused
    Degraded: "*Err*|*BackOff"
    Unknown: Unknown

- groups: [kubevirt.io]
  kinds: [VirtualMachineInstance]
  rules:
  - *paused
  - {if: [PodScheduled=False/Unschedulable], then: Degraded}
  - {if: [.status.phase = Running, Ready=True], then: Healthy}
  state: {in: .status.phase, why: .status.reason, Suspended: Succeeded, Degraded: Failed, Unknown: Unknown}

# Source: spinframework/spin-operator, internal/controller/spinapp_controller.go, which copies a Deployment's conditions.
- groups: [core.spinkube.dev]
  kinds: [SpinApp]
  rules:
  - {if: [Progressing=False/ProgressDeadlineExceeded], then: Degraded}
  - {if: [Progressing=True, not Progressing=True/NewReplicaSetAvailable], then: Progressing}
  - {if: [.status.readyReplicas < .spec.replicas], then: Progressing, say: Not all Pods are ready yet}
  - {if: [Available=True], then: Healthy}

# Source: openfaas/faas-netes. Ready means that its Deployment is written, and Healthy that a Pod can serve.
- groups: [openfaas.com]
  kinds: [Function]
  rules:
  - {if: [Ready=True, Healthy=False, not .status.replicas, not Stalled=True], then: Suspended, say: It is scaled to zero}
  - {if: [Ready=True, Healthy=False|Unknown, not Stalled=True], then: Progressing}
  like: stalls

# Spot publishes no API definition. These are the phases that its objects are seen to report.
- groups: [spot.io]
  kinds: [SpotDeployment]
  rules:
  - {if: [InvalidSpec=True], then: Degraded}
  - {if: [Progressing=False/ProgressDeadlineExceeded|RolloutAborted], then: Degraded}
  state: {in: .status.phase, why: .status.message, Healthy: Healthy, Suspended: Paused, Degraded: Degraded}
