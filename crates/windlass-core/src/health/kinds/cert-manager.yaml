# Source: cert-manager/cert-manager, pkg/apis/certmanager/v1/types_*.go and pkg/apis/acme/v1/types*.go;
# cert-manager/trust-manager, pkg/apis.

# Ready is False during the first issuance too, so Issuing is read first.
- groups: [cert-manager.io]
  kinds: [Certificate]
  rules:
  - {if: [Issuing=True], then: Progressing}
  - {if: [Ready=True], then: Healthy}
  - {if: [Issuing=False/Failed], then: Degraded}
  # Another controller sets Issuing, a moment later.
  - {if: [Ready=False/DoesNotExist], then: Progressing}
  - {if: [Ready=False], then: Degraded}

- groups: [cert-manager.io]
  kinds: [Issuer, ClusterIssuer]
  rules:
  - {if: [Ready=True], then: Healthy}
  - {if: [Ready=False], then: Degraded}

- groups: [cert-manager.io]
  kinds: [CertificateRequest]
  rules:
  - {if: [Denied|InvalidRequest=True], then: Degraded}
  - {if: [Ready=True], then: Healthy}
  - {if: [Ready=False/Failed|Denied], then: Degraded}

- groups: [acme.cert-manager.io]
  kinds: [Order, Challenge]
  rules:
  - {if: [.status.state = valid], then: Healthy}
  - {if: [.status.state = invalid|expired|errored], then: Degraded, say: "It is {.status.state}. {.status.reason}"}
  - {then: Progressing, say: "{.status.reason}"}

- groups: [trust.cert-manager.io]
  kinds: [Bundle]
  rules:
  - {if: [Synced=True], then: Healthy}
  - {if: [Synced=False], then: Degraded}

# The group before version 0.11, which has no Issuing.
- groups: [certmanager.k8s.io]
  kinds: [Certificate, Issuer]
  rules:
  - {if: [Ready=False/InProgress|TemporaryCertificate], then: Progressing}
  like: ready
