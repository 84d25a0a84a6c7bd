# Source: solo-io/solo-kit, api/v1/status.proto. Each controller reports under its namespace; older ones report at the
# top. A state is a name or its number, and a warning means that a part of the configuration is invalid.
- groups: [gateway.solo.io, gloo.solo.io]
  kinds:
  - Gateway
  - MatchableHttpGateway
  - Proxy
  - RouteOption
  - RouteTable
  - Settings
  - Upstream
  - UpstreamGroup
  - VirtualHostOption
  - VirtualService
  rules:
  - {if: [".status.statuses[].state = Rejected|2|Warning|3"], then: Degraded, say: "{.status.statuses[].reason}"}
  - {if: [".status.statuses[].state = Pending|0"], then: Progressing, say: It has not been validated yet}
  - {if: [".status.statuses[].state = Accepted|1"], then: Healthy}
  - {if: [.status.state = Rejected|2|Warning|3], then: Degraded, say: "{.status.reason}"}
  - {if: [.status.state = Accepted|1], then: Healthy}

# Source: projectcontour/contour, apis/projectcontour/v1/detailedconditions.go and internal/status/proxystatus.go.
- groups: [projectcontour.io]
  kinds: [HTTPProxy, ExtensionService]
  rules:
  - {if: [Valid=True], then: Healthy}
  - {if: [Valid=False], then: Degraded, say: "{.status.conditions[].errors[].message}"}
  # currentStatus has no generation, so it counts only where there is no condition.
  - {if: [.status.conditions], then: Progressing, say: Contour has not seen the latest change yet}
  state: {in: .status.currentStatus, why: .status.description, Healthy: valid, Degraded: invalid|orphaned}

# Istio's InstallStatus, by name or by number.
- groups: [install.istio.io]
  kinds: [IstioOperator]
  state: {in: .status.status, why: .status.message, Healthy: HEALTHY|3, Degraded: ERROR|4|ACTION_REQUIRED|5}

# Source: GoogleCloudPlatform/gke-managed-certs, pkg/config/config.go.
- groups: [networking.gke.io]
  kinds: [ManagedCertificate]
  rules:
  - if: [not .status.certificateStatus = Active, ".status.domainStatus[].status = Failed*"]
    then: Degraded
    say: "{.status.domainStatus[].domain}: {.status.domainStatus[].status}"
  state: {in: .status.certificateStatus, Healthy: Active, Degraded: "*Failed*"}

# Source: nmstate/kubernetes-nmstate, api/shared/nodenetworkconfigurationpolicy_types.go.
- groups: [nmstate.io]
  kinds: [NodeNetworkConfigurationPolicy]
  rules:
  - {if: ["*=True/NoMatchingNode"], then: Suspended}
  like: available

# Source: dogmatiq/proclaim, crd/{adopt,advertise,discover}.go. Records take a while to be seen in DNS.
- groups: [proclaim.dogmatiq.io]
  kinds: [DNSSDServiceInstance]
  rules:
  - {if: [Adopted=False], then: Degraded}
  - {if: ["Adopted|Advertised=*/*Error"], then: Degraded}
  - {if: ["Discoverable=*/*Error"], then: Unknown}
  - {if: ["*=False"], then: Progressing}
  - {if: [Discoverable=True], then: Healthy}
