- groups: [pkg.crossplane.io]
  kinds: [Provider, Configuration, Function]
  rules:
  - {if: [Synced=False/ReconcilePaused], then: Suspended}
  - {if: [Healthy=False/AwaitingPackageRevisionHealth], then: Progressing}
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

# These only hold settings, and no controller reports on them.
- groups: [apiextensions.crossplane.io, pkg.crossplane.io, secrets.crossplane.io]
  kinds: [Composition, CompositionRevision, "*Config", Lock]
  rules: &settings
  - {if: ["*=False"], then: Degraded}
  - {then: Healthy}

- groups: &providers ["*.crossplane.io", "*.upbound.io"]
  kinds: [ProviderConfig, ClusterProviderConfig, ProviderConfigUsage, ClusterProviderConfigUsage, StoreConfig]
  rules: *settings

# Managed resources. Synced tells whether the last call to the provider worked; Ready, whether the thing can be used.
- groups: *providers
  kinds: ["*"]
  rules:
  - {if: [Synced=False/ReconcilePaused], then: Suspended}
  - {if: [LastAsyncOperation=False], then: Degraded}
  - {if: [Synced=False], then: Degraded}
  - {if: [Ready=False|Unknown], then: Progressing}
  - {if: [Healthy=False], then: Degraded}
  - {if: [Ready|Healthy|Established|Succeeded=True], then: Healthy}
