# What the objects' names begin with. The release's name, if empty.
fullnameOverride: ""

# Set where the release takes over from Argo CD; `windlass migrate values` does. It orders the sync in which Argo CD
# deploys this chart and prunes itself, and leaves out what only a fresh installation gets.
takeover: false

image:
  # A release's chart names the release's image. Otherwise build one from the Dockerfile, and name it here.
  repository: windlass
  # The chart's appVersion, if empty.
  tag: ""
  # Takes the tag's place.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

crds:
  # A CRD that exists and is not this release's, such as Argo CD's, is left as it is. None is ever deleted.
  install: true

serviceAccount:
  create: true
  # As the other objects are named, if empty.
  name: ""
  annotations: {}

rbac:
  create: true
  # If false, Windlass gets Roles only, and deploys to this cluster only in `namespaces`.
  clusterWide: true
  # They must exist. With none, Windlass deploys only to other clusters.
  namespaces: []
  # Registers this cluster with `namespaces` as its limit. Turn it off where a cluster Secret does so already.
  registerCluster: true
  # What Windlass may do where it deploys.
  rules:
    - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  # Adds pods/exec to narrower rules, for the terminal. If null, `config.cm` decides with its exec.enabled.
  exec: null

# A ConfigMap is made only if it has data or is named in `empty`, and stays when the release is uninstalled.
config:
  # Adds the SSH host keys of the large Git hosts, and the usual resource.exclusions unless `cm` has its own.
  # If null, a fresh installation gets them.
  defaults: null
  # argocd-cm
  cm: {}
  # argocd-rbac-cm
  rbac: {}
  # argocd-cmd-params-cm. A change restarts the Pods.
  params: {}
  # argocd-tls-certs-cm: PEM certificates by host name.
  tlsCerts: {}
  # argocd-ssh-known-hosts-cm
  sshKnownHosts: ""
  # argocd-notifications-cm. Put its tokens into the Secret argocd-notifications-secret.
  notifications: {}
  # Names of those ConfigMaps that are made even without data.
  empty: []

service:
  # A Service of this name that is not this release's is left as it is, and the Pods get the labels that it selects.
  name: argocd-server
  type: ClusterIP
  httpPort: 80
  httpsPort: 443
  annotations: {}
  labels: {}
  # Merged over the Service's spec, as for loadBalancerSourceRanges or other ports.
  extraSpec: {}

ingress:
  enabled: false
  className: ""
  host: ""
  path: /
  # The Service's port: https, or http where Windlass serves no TLS (server.insecure).
  backendPort: https
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach the API and the metrics. Empty means anyone.
  apiFrom: []
  metricsFrom: []
  # Peers that may reach Dex, besides Windlass's servers.
  dexFrom: []
  # Egress rules for the repo role's Pods, DNS and Redis included. Empty means no limit.
  repoEgress: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Applies the Application rules of ChangePolicies to kubectl too.
admission:
  enabled: false
  # With Ignore, the controller still checks what got through. With Fail, no spec can change while Windlass is down.
  failurePolicy: Ignore
  port: 443
  namespaceSelector: {}
  # Windlass makes it. If false, supply the Secret windlass-admission-tls, and caBundle or an annotation that injects one.
  createCertificate: true
  caBundle: ""
  annotations: {}

policy:
  # Holds the changes that are hard to undo until someone approves them. If null, a fresh installation gets it.
  recommended: null

# The host part of every listening address. Use "[::]" where Pods have IPv6 addresses.
listenHost: 0.0.0.0

# Of the single process: 1, or 0 to stop it.
replicas: 1

# For the Pods of every role.
pod:
  # Variables of `windlass run`. Each is a value, or a map that is used as its valueFrom.
  env: {}
  envFrom: []
  # A Pod whose data is in an emptyDir also requests 4Gi of ephemeral-storage, unless an amount is given here.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  # The volume for repositories and the render cache. An emptyDir, if empty. With one that outlives its Pod, an upgrade
  # stops the old Pod first.
  dataVolume: {}
  volumes: []
  volumeMounts: []
  # Neither these nor the sidecars get the Pod's token.
  initContainers: []
  # More containers for the Pods that render, such as config management plugins. With any, the Pod has the volumes
  # `plugins`, for their sockets, and `var-files`, which holds argocd-cmp-server.
  sidecars: []
  annotations: {}
  labels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # If empty, a role's Pods are spread over the nodes where that is possible.
  topologySpreadConstraints: []
  priorityClassName: ""
  hostAliases: []
  dnsPolicy: ""
  dnsConfig: {}
  # On OpenShift these three IDs are left out.
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}

# Runs each role in Pods of its own. A role's `pod` is merged over the one above.
split:
  enabled: false
  server: {replicas: 2, pod: {}}
  controller: {replicas: 2, pod: {}}
  repo: {replicas: 2, pod: {}}
  # Lets at most one Pod of a role be evicted at a time.
  disruptionBudgets: true
  # Secrets with ca.crt, tls.crt and tls.key, of one authority. If empty, Windlass makes them.
  tls:
    secret: ""
    repoSecret: ""
  # Where the repo role's Pods share their renders.
  redis:
    url: ""
    passwordSecret: ""
    passwordKey: password

# Runs Dex, with dex.config of argocd-cm. Leave it off where a Dex runs already.
dex:
  enabled: false
  image: dexidp/dex:v2.45.1
  # The Secrets that dex.config refers to as $NAME:KEY. Dex may read no others. Those in `config.cm` need no entry.
  secrets: []
  # Windlass looks for Dex here, unless server.dex.server in `config.params` names another address. A Service of this name
  # that is not this release's is left as it is, and the Pod gets the labels that it selects.
  service:
    name: argocd-dex-server
    port: 5556
  serviceAccount:
    create: true
    name: ""
    annotations: {}
  # As `pod`, but with no further containers. From that one it takes only the securityContext and the place in the cluster.
  pod:
    resources:
      requests: {cpu: 10m, memory: 64Mi}

# Further objects, as they are.
extraObjects: []

# Objects that an Application which deploys this chart neither changes nor prunes, each as apiVersion, kind, name and
# namespace. They are rendered as empty hooks of the type Skip, so do not give such a render to kubectl.
keep: []
