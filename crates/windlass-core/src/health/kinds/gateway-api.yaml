# Source: kubernetes-sigs/gateway-api, apis/v1/{gatewayclass,gateway,listenerset,shared,policy,backendtlspolicy}_types.go
# and apisx/v1alpha1.

# Until a controller looks, the CRDs' default status is Unknown with the reason Pending.
- groups: [gateway.networking.k8s.io, gateway.networking.x-k8s.io]
  kinds: [GatewayClass, XMesh]
  rules:
  - {if: [Accepted=True], then: Healthy}
  - {if: ["Accepted=*/Pending|Waiting"], then: Progressing}
  - {if: [Accepted=False], then: Degraded}

- groups: [gateway.networking.k8s.io, gateway.networking.x-k8s.io]
  kinds: [Gateway, ListenerSet, XListenerSet]
  conditions: [.status.conditions, ".status.listeners[].conditions"]
  rules:
  - {if: [Accepted=False/Pending|NotReconciled], then: Progressing}
  - {if: [Accepted|ResolvedRefs=False], then: Degraded}
  - {if: [Conflicted|Detached=True], then: Degraded}
  - {if: [Accepted=True/ListenersNotValid], then: Degraded}
  - {if: [Programmed=False/Invalid|NoResources|AddressNotUsable|PortUnavailable], then: Degraded}
  - {if: [Accepted|Programmed=False|Unknown], then: Progressing}
  - {if: [Programmed|Ready=True], then: Healthy}

- groups: [gateway.networking.k8s.io]
  kinds: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute]
  conditions: [".status.parents[].conditions"]
  rules: &attached
  - {if: [Accepted=False/Pending], then: Progressing}
  - {if: [Accepted|ResolvedRefs=False], then: Degraded}
  - {if: [PartiallyInvalid=True], then: Degraded}
  - {if: [Accepted|ResolvedRefs|Programmed=False|Unknown], then: Progressing}
  - {if: [Accepted=True], then: Healthy}

- groups: [gateway.networking.k8s.io, gateway.networking.x-k8s.io]
  kinds: [BackendTLSPolicy, XBackendTrafficPolicy]
  conditions: [".status.ancestors[].conditions"]
  rules: *attached
