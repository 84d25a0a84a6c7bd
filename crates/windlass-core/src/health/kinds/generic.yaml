# Kubernetes' conventions for status, for custom kinds that have no check of their own.
- groups: ["*"]
  kinds: ["*"]
  rules:
  - {if: [stale], then: Progressing}
  - {if: [Stalled=True], then: Degraded}
  - {if: [Reconciling=True], then: Progressing}
  - {if: [Ready=True], then: Healthy}
  - {if: [Ready=False], then: Degraded}
  - {if: ["not .status.conditions[].type = Ready", .status.observedGeneration], then: Healthy}
  - {if: ["not .status.conditions[].type = Ready"], then: NoHealth}
