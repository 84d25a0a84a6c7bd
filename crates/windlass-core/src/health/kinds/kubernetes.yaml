- groups: [apiextensions.k8s.io]
  kinds: [CustomResourceDefinition]
  rules:
  - {if: [Terminating=True], then: Progressing}
  - {if: [NamesAccepted=False], then: Degraded}
  - {if: [NonStructuralSchema=True], then: Degraded}
  - {if: [Established=True], then: Healthy}
  - {if: [Established=False/Installing], then: Progressing}
  - {if: [Established=False], then: Degraded}

# A budget that allows no disruption right now is doing its job.
- groups: [policy]
  kinds: [PodDisruptionBudget]
  rules:
  - {if: [stale], then: Progressing}
  - {if: [DisruptionAllowed=False/SyncFailed], then: Degraded}
  - {if: ["DisruptionAllowed=*"], then: Healthy}
