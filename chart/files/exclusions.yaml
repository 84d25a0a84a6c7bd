# Kinds that controllers write all the time, and that nobody declares.
- {apiGroups: ["", discovery.k8s.io], kinds: [Endpoints, EndpointSlice]}
- {apiGroups: [certificates.k8s.io, cert-manager.io], kinds: [CertificateSigningRequest, CertificateRequest]}
- {apiGroups: [cilium.io], kinds: [CiliumEndpoint, CiliumEndpointSlice, CiliumIdentity]}
- apiGroups: [kyverno.io, reports.kyverno.io, wgpolicyk8s.io]
  kinds: [AdmissionReport, BackgroundScanReport, EphemeralReport, PolicyReport, UpdateRequest]
- apiGroups: [kyverno.io, reports.kyverno.io, wgpolicyk8s.io]
  kinds: [ClusterAdmissionReport, ClusterBackgroundScanReport, ClusterEphemeralReport, ClusterPolicyReport]
