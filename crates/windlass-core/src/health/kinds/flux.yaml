# Source: fluxcd/pkg, apis/meta/conditions.go; api/ of the source, kustomize, helm, notification, image-reflector and
# image-automation controllers; docs/spec/v1/{helmrepositories,kustomizations}.md in the first two.

# A HelmRepository of type oci is only data, as are Alerts and Providers since v1beta3.
- groups: [source.toolkit.fluxcd.io]
  kinds: [HelmRepository]
  rules:
  - &suspended {if: [.spec.suspend], then: Suspended, say: Reconciliation is suspended}
  - {if: [.spec.type = oci, not .status.conditions], then: Healthy}
  - &stalled {if: [Stalled=True], then: Degraded}
  # A dependency is not ready for a while after each new revision.
  - &waiting {if: [Ready=False/Progressing|DependencyNotReady], then: Progressing}
  # Flux retries for ever, with Reconciling set all the while, so a failure is read first.
  - &failed {if: [Ready=False], then: Degraded}
  - &reconciling {if: [Reconciling=True], then: Progressing}
  - &stale {if: [stale], then: Progressing}
  - &ready {if: [Ready=True], then: Healthy}

- groups: [notification.toolkit.fluxcd.io]
  kinds: [Alert, Provider]
  rules: [*suspended, *failed, *ready, {then: NoHealth}]

- groups: ["*.toolkit.fluxcd.io"]
  kinds:
  - GitRepository
  - OCIRepository
  - Bucket
  - HelmChart
  - ExternalArtifact
  - Kustomization
  - HelmRelease
  - Receiver
  - ImageRepository
  - ImagePolicy
  - ImageUpdateAutomation
  rules: [*suspended, *stalled, *waiting, *failed, *reconciling, *stale, *ready]
