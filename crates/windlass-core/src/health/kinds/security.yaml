# Source: kyverno/kyverno, api/kyverno/v1/policy_status.go. Ready is False until the webhook has the policy.
- groups: [kyverno.io]
  kinds: [Policy]
  rules:
  # Older versions have a field in place of the condition.
  - {if: [.status.ready, not .status.conditions], then: Healthy}
  like: becomes-ready

# Source: keycloak/keycloak, KeycloakStatusCondition in operator/. HasErrors is False beside a mere warning.
- groups: [k8s.keycloak.org]
  kinds: [Keycloak]
  rules:
  - {if: [HasErrors=True], then: Degraded}
  - {if: [RollingUpdate=True], then: Progressing}
  like: becomes-ready

# Source: open-cluster-management-io/config-policy-controller, api/{v1,v1beta1}. The other two have the same field.
- groups: [policy.open-cluster-management.io]
  kinds: [CertificatePolicy, ConfigurationPolicy, OperatorPolicy, Policy]
  rules:
  - {if: [.spec.disabled], then: Healthy, say: It is disabled}
  - if: [.status.lastEvaluatedGeneration, .status.lastEvaluatedGeneration < .metadata.generation]
    then: Progressing
    say: The latest change has not been evaluated yet
  - {if: [InstallPlanCompliant=False/InstallPlansInstalling], then: Progressing}
  - {if: [.status.placement, not .status.status, not .status.compliant], then: Healthy, say: It applies to no cluster}
  like: current
  state: {in: .status.compliant, Healthy: Compliant, Degraded: NonCompliant}

# Source: 1Password/onepassword-operator, api/v1/onepassworditem_types.go.
- groups: [onepassword.com]
  kinds: [OnePasswordItem]
  like: ready
