# The controller writes observedGeneration only when the condition changes, so it is not compared.
- groups: [bitnami.com]
  kinds: [SealedSecret]
  rules:
  - {if: [Synced=True], then: Healthy}
  - {if: [Synced=False], then: Degraded}
