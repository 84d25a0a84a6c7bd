# Source: kubernetes-csi/external-snapshotter, client/apis/volumesnapshot/v1/types.go.
- groups: [snapshot.storage.k8s.io]
  kinds: [VolumeSnapshot, VolumeSnapshotContent]
  rules:
  - {if: [.status.readyToUse], then: Healthy}
  - {if: [.status.error], then: Degraded, say: "{.status.error.message}"}

# Source: rook/rook, pkg/apis/ceph.rook.io/v1/types.go. Ceph warns of what needs a person, and errs when data is at risk.
- groups: [ceph.rook.io]
  kinds: [CephCluster]
  rules:
  - if: [.status.ceph.health = HEALTH_WARN|HEALTH_ERR, not .status.state = Creating]
    then: Degraded
    say: "{.status.ceph.health}: {.status.ceph.details[].message}"
  - {if: [.status.state = Error], then: Degraded, say: "{.status.message}"}
  # After a failure, observedGeneration stays behind.
  - &failure {if: [.status.phase = Failure|ReconcileFailed], then: Degraded, say: "Rook has failed. {.status.message}"}
  like: current
  state: &rook {in: .status.phase, why: .status.message, Healthy: Ready|Connected}

- groups: [ceph.rook.io]
  kinds: [CephObjectStore]
  rules: [*failure]
  like: current
  state: *rook

# Source: red-hat-storage/ocs-operator, api/v1/storagecluster_types.go and the phases in its util package.
- groups: [ocs.openshift.io]
  kinds: [StorageCluster]
  rules:
  - {if: [.status.phase = Error, ReconcileComplete=False], then: Degraded}
  like: available
  state: {in: .status.phase, Healthy: Ready, Degraded: Error}

# Source: kube-object-storage/lib-bucket-provisioner, pkg/apis/objectbucket.io/v1alpha1.
- groups: [objectbucket.io]
  kinds: [ObjectBucketClaim]
  state: {in: .status.phase, Healthy: Bound, Degraded: Failed|Released}

# Source: minio/operator, pkg/controller/main-controller.go. Yellow still has its quorum, and red has lost it.
- groups: [minio.min.io]
  kinds: [Tenant]
  rules:
  - if: [.status.currentState = Initialized, .status.healthStatus = red]
    then: Degraded
    say: "It is red. {.status.healthMessage}"
  state:
    in: .status.currentState
    Healthy: Initialized
    Degraded: "Statefulset not controlled*|Another MinIO Tenant*|Tenant credentials are not*|Different versions*|*Not Allowed"

# Source: kubevirt/containerized-data-importer-api, pkg/apis/core/v1beta1/types.go.
- groups: [cdi.kubevirt.io]
  kinds: [DataVolume]
  rules:
  - {if: [not .status.phase = Succeeded, "Running=False/*Error*|*Failed|CrashLoopBackOff"], then: Degraded}
  # One that waits for its first consumer must not hold up the wave that creates it.
  state:
    in: .status.phase
    Healthy: Succeeded|WaitForFirstConsumer|PendingPopulation
    Suspended: Paused
    Degraded: Failed
    Unknown: Unknown

# Source: NetApp/trident, operator/controllers/orchestrator and persistent_store/crd/apis/netapp/v1.
- groups: [trident.netapp.io]
  kinds: [TridentOrchestrator]
  state: {in: .status.status, why: .status.message, Healthy: Installed, Degraded: Failed|Error}

- groups: [trident.netapp.io]
  kinds: [TridentBackendConfig]
  rules:
  - {if: [.status.lastOperationStatus = Failed], then: Degraded, say: "{.status.message}"}
  - {if: [.status.lastOperationStatus = Success, .status.phase = Bound], then: Healthy, say: "{.status.message}"}
  state: {in: .status.phase, why: .status.message, Degraded: Lost, Unknown: Unknown}

# NetApp Astra publishes no API definition. These are the states that its objects are seen to report.
- groups: [astra.netapp.io]
  kinds: [AppVault, Backup, ExecHooksRun, ResourceBackup, ResticVolumeBackup, Snapshot]
  rules:
  - {if: ["*=False/Failed"], then: Degraded}
  state: {in: .status.state, why: .status.error, Healthy: "Completed|[Aa]vailable", Degraded: "[Ee]rror|[Ff]ailed"}

- groups: [astra.netapp.io]
  kinds: [Application]
  like: ready

# These only hold settings, and no controller reports on them.
- groups: [astra.netapp.io]
  kinds: [ExecHook, Schedule]
  rules:
  - {if: [.kind = ExecHook, .spec.enabled = false], then: Suspended, say: It is disabled}
  - {then: Healthy}
