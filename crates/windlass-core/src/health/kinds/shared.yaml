# Rules that many projects have in common. A table names one list in `like`.

# A report about an earlier generation says nothing of the present one.
current:
- &stale {if: [stale], then: Progressing}

# Ready is False only after a failure.
ready:
- *stale
- &ready {if: [Ready=True], then: Healthy}
- &failed {if: [Ready=False], then: Degraded}

# Ready is False while work goes on too, so the table's own rules tell a failure.
becomes-ready: [*stale, *ready]

# Stalled and Reconciling tell why the object is not ready.
stalls:
- *stale
- {if: [Stalled=True], then: Degraded}
- {if: [Reconciling=True], then: Progressing}
- *ready
- *failed

# Available, Progressing and Degraded, as OpenShift's operators report them.
available:
- *stale
- {if: [Degraded=True], then: Degraded}
- {if: [Progressing=True], then: Progressing}
- {if: [Available=True], then: Healthy}
- {if: [Available=False|Unknown], then: Progressing}

# Counts of Pods, as a Deployment has them.
replicas:
- *stale
- {if: [not .status.observedGeneration], then: Progressing, say: Its controller has not seen it yet}
- {if: [.status.updatedReplicas < .spec.replicas], then: Progressing, say: Not all Pods are updated yet}
- {if: [.status.updatedReplicas < .status.replicas], then: Progressing, say: Old Pods are still running}
- {if: [.status.availableReplicas < .status.updatedReplicas], then: Progressing, say: Not all Pods are available yet}
- {then: Healthy}

# An operator written in Ansible. Running stays True between runs, and its reason tells how the last one went.
ansible:
- {if: [Failure=True], then: Degraded}
- {if: [Running=True/Running], then: Progressing}
- {if: [Successful=True], then: Healthy}
- {if: [Running=True/Successful], then: Healthy}
