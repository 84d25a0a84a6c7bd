# Source: GoogleCloudPlatform/k8s-config-connector, pkg/k8s/constants.go.

# Config Connector's own settings have a flag in place of conditions, or no status at all.
- groups: [core.cnrm.cloud.google.com]
  kinds: [ServiceMapping]
  rules: [{then: NoHealth}]

- groups: [core.cnrm.cloud.google.com, customize.core.cnrm.cloud.google.com]
  kinds: ["*"]
  rules:
  - {if: [.status.errors], then: Degraded, say: "{.status.errors[]}"}
  - {if: [stale], then: Progressing}
  - {if: [.status.healthy], then: Healthy}
  - {if: [.status.healthy = false], then: Degraded, say: The operator could not apply it}

# A dependency may be part of the same sync.
- groups: ["*.cnrm.cloud.google.com"]
  kinds: ["*"]
  rules:
  - {if: [Ready=False/Creating|Updating|Deleting|DependencyNotReady|DependencyNotFound], then: Progressing}
  like: ready

# Source: kubernetes-sigs/karpenter, pkg/apis/v1/nodepool_status.go. A node class sums up its conditions in the same way.
- groups: [karpenter.sh, karpenter.k8s.aws]
  kinds: [NodePool, EC2NodeClass]
  rules:
  - {if: [NodeClassReady=False/NodeClassReadinessUnknown, not ValidationSucceeded=False], then: Progressing}
  # Before version 1 there are no conditions.
  - {if: [.apiVersion = */v1beta1, not .status.conditions], then: NoHealth}
  like: ready

# Source: keikoproj/iam-manager, api/v1alpha1/iamrole_types.go.
- groups: [iammanager.keikoproj.io]
  kinds: [Iamrole]
  state:
    in: .status.state
    why: .status.errorDescription
    Healthy: Ready
    Degraded: Error|PolicyNotAllowed|RolesMaxLimitReached|RoleNameNotAvailable

# Source: SAP/sap-btp-service-operator, api/common. Succeeded is about the last operation; Ready outlasts a failed update.
- groups: [services.cloud.sap.com]
  kinds: [ServiceBinding, ServiceInstance]
  rules:
  - {if: [Failed=True], then: Degraded}
  - {if: ["Succeeded=False/*Failed"], then: Degraded}
  - {if: [Succeeded=False], then: Progressing}
  - {if: [Ready=True], then: Healthy}
