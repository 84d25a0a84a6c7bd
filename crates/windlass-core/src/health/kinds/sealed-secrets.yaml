# Source: bitnami-labs/sealed-secrets, pkg/apis and pkg/controller/controller.go.

- groups: [bitnami.com]
  kinds: [SealedSecret]
  rules:
  - {if: [stale], then: Progressing}
  - {if: [Synced=True], then: Healthy}
  - {if: [Synced=False], then: Degraded}
