# Source: external-secrets/external-secrets, apis/externalsecrets/v1/{externalsecret,secretstore,clusterexternalsecret}_types.go
# and v1alpha1/pushsecret_types.go. None of them has an observedGeneration.

- groups: [external-secrets.io]
  kinds: [ExternalSecret, SecretStore, ClusterSecretStore, PushSecret]
  rules:
  - {if: [Ready=True], then: Healthy}
  - {if: [Ready=False], then: Degraded}

# Older versions report failure as conditions of their own.
- groups: [external-secrets.io]
  kinds: [ClusterExternalSecret, ClusterPushSecret]
  rules:
  - if: [.status.failedNamespaces]
    then: Degraded
    say: "It failed in these namespaces: {.status.failedNamespaces[].namespace}"
  - {if: [Ready=True], then: Healthy}
  - {if: [NotReady|PartiallyReady=True], then: Degraded}
  - {if: [Ready=False], then: Degraded}

# Its forerunner. Source: external-secrets/kubernetes-external-secrets, lib/poller.js.
- groups: [kubernetes-client.io]
  kinds: [ExternalSecret]
  like: current
  state: {in: .status.status, Healthy: SUCCESS, Degraded: "ERROR*"}
