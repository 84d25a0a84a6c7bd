# Source: crossplane/crossplane, apis/core/v2/condition.go and conditions.go in apis/{pkg,apiextensions,ops}/*;
# crossplane/upjet, pkg/resource/conditions.go.

- groups: [pkg.crossplane.io]
  kinds: [Provider, Configuration, Function]
  rules:
  - {if: [Synced=False/ReconcilePaused], then: Suspended}
  # Healthy is False too while the revision has not reported, and only the message tells that from a failure.
  - {if: [Healthy=False, '.status.conditions[].message = Package * health is "Unknown"*'], then: Progressing}
  - {if: [Healthy=False], then: Degraded}
  - {if: [Healthy=True, Installed=True], then: Healthy}
  # An earlier version is running, and the one asked for could not be unpacked so far.
  - {if: [Installed=False, Healthy=True], then: Degraded}
  - {if: [Installed=False], then: Progressing}

- groups: [pkg.crossplane.io]
  kinds: ["*Revision"]
  rules:
  - {if: [.spec.desiredState = Inactive], then: NoHealth}
  - {if: ["*Healthy=False"], then: Degraded}
  - {if: ["*Healthy=Unknown"], then: Progressing}
  - {if: ["*Healthy=True"], then: Healthy}

- groups: [apiextensions.crossplane.io]
  kinds: [CompositeResourceDefinition]
  rules:
  - {if: [Established|Offered=False], then: Progressing}
  - {if: [Established=True], then: Healthy}

- groups: [apiextensions.crossplane.io]
  kinds: [ManagedResourceDefinition]
  rules:
  - {if: [Established=False/InactiveManagedResource], then: NoHealth}
  - {if: [Established=False/Blocked*], then: Degraded}
  - {if: [Established=True], then: Healthy}

- groups: [ops.crossplane.io]
  kinds: [Operation, CronOperation, WatchOperation]
  rules:
  - {if: ["Synced|Scheduling|Watching=False/*Paused"], then: Suspended}
  - {if: [Succeeded|ValidPipeline|Scheduling|Watching|Synced=False], then: Degraded}
  - {if: [Succeeded|Scheduling|Watching=True], then: Healthy}

# These only hold settings, and no controller reports on them.
- groups: [apiextensions.crossplane.io, pkg.crossplane.io, secrets.crossplane.io]
  kinds: [Composition, CompositionRevision, "*Config", Lock]
  rules: &settings
  - {if: ["*=False"], then: Degraded}
  - {then: Healthy}

- groups: &providers ["*.crossplane.io", "*.upbound.io"]
  kinds: [ProviderConfig, ClusterProviderConfig, ProviderConfigUsage, ClusterProviderConfigUsage, StoreConfig]
  rules: *settings

# Before version 0.13, packages were stacks, with their conditions one level down.
- groups: [stacks.crossplane.io]
  kinds: [ClusterStackInstall, StackInstall]
  conditions: [.status.conditionedStatus.conditions]
  rules:
  - {if: [Synced=False], then: Degraded}
  like: becomes-ready

# Managed resources. Synced tells whether the last call to the provider worked; Ready, whether the thing can be used.
- groups: *providers
  kinds: ["*"]
  rules:
  - {if: [Synced=False/ReconcilePaused], then: Suspended}
  - {if: [LastAsyncOperation=False], then: Degraded}
  - {if: [Synced=False], then: Degraded}
  - {if: [UpToDate=False/UpdateFailed], then: Degraded}
  - {if: [Ready=False|Unknown], then: Progressing}
  - {if: [AsyncOperation|UpToDate=False/Ongoing|UpdateRequested], then: Progressing}
  - {if: [Healthy=False], then: Degraded}
  - {if: [Healthy=Unknown/EncounteredErrors], then: Degraded}
  - {if: [Ready|Healthy|Established=True], then: Healthy}
