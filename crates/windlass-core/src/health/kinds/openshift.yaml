# Source: openshift/api, apps/v1/{types,consts}.go, route/v1/types.go and operator/v1/types_ingresscontroller.go.

- groups: [apps.openshift.io]
  kinds: [DeploymentConfig]
  rules:
  - {if: [.spec.paused], then: Suspended, say: It is paused}
  - {if: [stale], then: Progressing}
  - {if: [Progressing=False], then: Degraded}
  - {if: [ReplicaFailure=True], then: Degraded}
  - {if: [Progressing=True|Unknown, not Progressing=True/NewReplicationControllerAvailable], then: Progressing}
  # A test deployment is scaled to zero once it has succeeded.
  - {if: [.spec.test, Progressing=True], then: Healthy}
  like: replicas

# Each router that selects the route reports on it.
- groups: [route.openshift.io]
  kinds: [Route]
  conditions: [".status.ingress[].conditions"]
  rules:
  - {if: [Admitted=False], then: Degraded}
  - {if: [Admitted=Unknown], then: Progressing}
  - {if: [Admitted=True], then: Healthy}

- groups: [operator.openshift.io]
  kinds: [IngressController]
  rules:
  - {if: [Admitted=False], then: Degraded}
  - {if: [DeploymentReplicasAllAvailable=False, not Degraded=True], then: Progressing}
  like: available

# Source: operator-framework/api, pkg/operators/v1alpha1/subscription_types.go.
- groups: [operators.coreos.com]
  kinds: [Subscription]
  rules:
  - {if: [InstallPlanFailed|ResolutionFailed|BundleUnpackFailed|CatalogSourcesUnhealthy=True], then: Degraded}
  - {if: [InstallPlanMissing=True, not .status.state = AtLatestKnown], then: Degraded}
  # The installed version goes on running while an upgrade waits for a person.
  - {if: [InstallPlanPending=True/RequiresApproval, .status.installedCSV], then: Healthy}
  - {if: [InstallPlanPending|BundleUnpacking=True], then: Progressing}
  state: {in: .status.state, why: .status.reason, Healthy: AtLatestKnown, Degraded: UpgradeFailed}
