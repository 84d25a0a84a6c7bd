apiVersion: v1
data:
  accounts.ci: apiKey
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-cm
---
apiVersion: v1
data:
  policy.csv: p, ci, applications, get, */*, allow
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-rbac-cm
---
apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-ssh-known-hosts-cm
---
apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-tls-certs-cm
---
apiVersion: v1
data:
  accounts.ci.tokens: W3siaWF0IjoxNzk4NzExNTQyLCJpZCI6ImM4YmI1NDFiYjg0MTY3MmFiMWVlNThhNjVjN2I5NTliIn1d
  admin.password: JDJhJDEwJHJKTEZ2cEpDQWpiQnQxNVJaU0lKNHVDVXNReXdkUHpZNkw4dENHRmFsVXo1dHQ2aXguaWRX
  admin.passwordMtime: MjAyNi0xMi0zMVQxMDowNTo0MFo=
  server.secretkey: Z0FSQzRHVHV0bW1Bb2hHYkI0aDFhSFJlQXZqUHlpVjlJMjNaaUpIYXhmbz0=
kind: Secret
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-secret
type: Opaque
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: default
spec:
  clusterResourceWhitelist:
  - group: "*"
    kind: "*"
  destinations:
  - namespace: "*"
    server: "*"
  sourceRepos:
  - "*"
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
operation:
  initiatedBy:
    automated: true
  retry:
    limit: 5
  sync:
    prune: true
    revision: "340b15612d30413d11df65f2462978c934cf0e37"
    source:
      path: app
      repoURL: http://127.0.0.1:40705/t5f2b29de.git
      targetRevision: main
spec:
  destination:
    namespace: t5f2b29de
    server: https://kubernetes.default.svc
  project: default
  source:
    path: app
    repoURL: http://127.0.0.1:40705/t5f2b29de.git
    targetRevision: main
  syncPolicy:
    automated:
      prune: true
status:
  conditions:
  - lastTransitionTime: "2026-12-31T10:05:42Z"
    message: "waiting for approval of plan 8efd781e9a271d35c1171c4ab4fa684c: delete ConfigMap t5f2b29de/data (UID 08e11007-33de-4787-bd1e-b9961b7d3b14). Approve it with: windlass app approve shop, or set the annotation argocd.argoproj.io/deletion-approved to the time"
    type: ApprovalPendingWarning
  controllerNamespace: argocd
  health:
    lastTransitionTime: "2026-12-31T10:05:42Z"
    status: Progressing
  history:
  - deployStartedAt: "2026-12-31T10:05:42Z"
    deployedAt: "2026-12-31T10:05:42Z"
    id: 0
    initiatedBy:
      automated: true
    revision: f567a8dc384ce67975f682f5463219caf4476c87
    source:
      path: app
      repoURL: http://127.0.0.1:40705/t5f2b29de.git
      targetRevision: main
  operationState:
    message: "waiting for approval of plan 8efd781e9a271d35c1171c4ab4fa684c: delete ConfigMap t5f2b29de/data (UID 08e11007-33de-4787-bd1e-b9961b7d3b14). Approve it with: windlass app approve shop, or set the annotation argocd.argoproj.io/deletion-approved to the time"
    operation:
      initiatedBy:
        automated: true
      retry:
        limit: 5
      sync:
        prune: true
        revision: "340b15612d30413d11df65f2462978c934cf0e37"
        source:
          path: app
          repoURL: http://127.0.0.1:40705/t5f2b29de.git
          targetRevision: main
    phase: Running
    startedAt: "2026-12-31T10:05:42Z"
    syncResult:
      revision: "340b15612d30413d11df65f2462978c934cf0e37"
      source:
        path: app
        repoURL: http://127.0.0.1:40705/t5f2b29de.git
        targetRevision: main
  reconciledAt: "2026-12-31T10:05:42Z"
  resources:
  - kind: ConfigMap
    name: data
    namespace: t5f2b29de
    requiresDeletionConfirmation: true
    requiresPruning: true
    status: OutOfSync
    version: v1
  - group: apps
    health:
      message: 0 of 1 Pods are available
      status: Progressing
    kind: Deployment
    name: web
    namespace: t5f2b29de
    status: Synced
    version: v1
  sourceType: Directory
  summary:
    images:
    - web:1
  sync:
    comparedTo:
      destination:
        namespace: t5f2b29de
        server: https://kubernetes.default.svc
      source:
        path: app
        repoURL: http://127.0.0.1:40705/t5f2b29de.git
        targetRevision: main
    revision: "340b15612d30413d11df65f2462978c934cf0e37"
    status: OutOfSync
---
apiVersion: v1
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: argocd
  name: argocd-gpg-keys-cm
---
apiVersion: windlass.dev/v1alpha1
kind: ChangePolicy
metadata:
  name: shop-quota
spec:
  rules:
  - action: Deny
    message: the project may request 8 CPUs and 16Gi of memory in all
    name: total-requests
    stage: Manifest
    when: |
      object.kind in ['Pod', 'Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController', 'Job', 'CronJob', 'Rollout'] &&
      {'cpu': '8', 'memory': '16Gi'}.exists(resource, quota,
        quantity(requests.app[resource]).isGreaterThan(quantity(requests.oldApp[resource])) &&
        quantity(requests.project[resource]).isGreaterThan(quantity(quota)))
  - action: Deny
    message: what a DaemonSet requests depends on the number of nodes, and cannot be counted
    name: no-daemon-sets
    stage: Manifest
    when: object.kind == 'DaemonSet'
status:
  conditions:
  - lastTransitionTime: "2026-12-31T10:05:40Z"
    message: every rule is in force
    observedGeneration: 1
    reason: InForce
    status: "True"
    type: Ready
  observedGeneration: 1
---
