# For each API version and kind: the verdict, and the object's fields. Conditions are TYPE=STATUS/REASON/SEVERITY.
apps/v1 Deployment:
- Healthy: {spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, availableReplicas: 2}}
- Healthy: {spec: {replicas: 0}, status: {}}
- Suspended: {spec: {paused: true, replicas: 2}}
- Progressing: {metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [Progressing=False/ProgressDeadlineExceeded]}}
- Degraded: {status: {conditions: [Progressing=False/ProgressDeadlineExceeded]}}
- Progressing: {spec: {replicas: 2}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}}
- Progressing: {spec: {replicas: 2}, status: {replicas: 3, updatedReplicas: 2, availableReplicas: 3}}
- Progressing: {spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, availableReplicas: 1}}
apps/v1 StatefulSet:
- Progressing: {spec: {replicas: 0}}
- Progressing: {spec: {replicas: 2}, status: {observedGeneration: 1, readyReplicas: 1}}
- Progressing: {spec: {replicas: 3, updateStrategy: &partition {type: RollingUpdate, rollingUpdate: {partition: 2}}}, status: {observedGeneration: 1, readyReplicas: 3}}
- Healthy: {spec: {replicas: 3, updateStrategy: *partition}, status: {observedGeneration: 1, readyReplicas: 3, updatedReplicas: 1}}
- Progressing: {status: &moving {observedGeneration: 1, currentRevision: a, updateRevision: b}}
- Healthy: {spec: {updateStrategy: {type: OnDelete}}, status: *moving}
apps/v1 DaemonSet:
- Progressing: {status: {desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}}
- Progressing: {status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}}
- Healthy: {status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2}}
- Healthy: {spec: {updateStrategy: {type: OnDelete}}, status: {desiredNumberScheduled: 2}}
apps/v1 ReplicaSet:
- Degraded: {status: {conditions: [ReplicaFailure=True]}}
- Progressing: {spec: {replicas: 1}}
- Healthy: {spec: {replicas: 1}, status: {availableReplicas: 1}}
v1 Pod:
- Degraded: {status: &pulling {phase: Pending, containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]}}
- Progressing: {spec: {restartPolicy: Never}, status: *pulling}
- Healthy: {status: &serving {phase: Running, conditions: [Ready=True]}}
- Progressing: {spec: {restartPolicy: OnFailure}, status: *serving}
- Degraded: {status: {phase: Running, containerStatuses: [{lastState: {terminated: {exitCode: 1}}}]}}
- Degraded: {status: {phase: Failed}}
- Healthy: {status: {phase: Succeeded}}
- Unknown: {}
batch/v1 Job:
- Progressing: {}
- Healthy: {status: {conditions: [Suspended=False, Complete=True]}}
- Degraded: {status: {conditions: [Failed=True]}}
- Suspended: {status: {conditions: [Suspended=True]}}
- Progressing: {status: {conditions: [Suspended=False]}}
- Progressing: {metadata: {deletionTimestamp: "2025-01-01T00:00:00Z"}, status: {conditions: [Complete=True]}}
- Healthy: {metadata: {deletionTimestamp: "2025-01-01T00:00:00Z", finalizers: [argocd.argoproj.io/hook-finalizer]}, status: {conditions: [Complete=True]}}
batch/v1 CronJob:
- Healthy: {status: {}}
- Degraded: {status: &late {lastScheduleTime: "2025-01-02T00:00:00Z", lastSuccessfulTime: "2025-01-01T00:00:09Z"}}
- Healthy: {status: {<<: *late, active: [{name: run}]}}
- Healthy: {spec: {suspend: true}, status: *late}
v1 Service:
- Healthy: {spec: {type: ClusterIP}}
- Progressing: {spec: {type: LoadBalancer}}
networking.k8s.io/v1 Ingress:
- Healthy: {status: {loadBalancer: {ingress: [{ip: 127.0.0.1}]}}}
v1 PersistentVolumeClaim:
- Healthy: {status: {phase: Bound}}
- Progressing: {status: {phase: Pending}}
- Degraded: {status: {phase: Lost}}
autoscaling/v2 HorizontalPodAutoscaler:
- Progressing: {}
- Healthy: {status: {conditions: [AbleToScale=True]}}
- Degraded: {status: {conditions: [AbleToScale=False/FailedGetScale]}}
autoscaling/v1 HorizontalPodAutoscaler:
- Healthy: {metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type": "AbleToScale", "status": "True"}]'}}}
apiregistration.k8s.io/v1 APIService:
- Healthy: {status: {conditions: [Available=True]}}
- Progressing: {status: {conditions: [Available=False]}}
v1 ConfigMap:
- NoHealth: {}
- Progressing: {metadata: {deletionTimestamp: "2025-01-01T00:00:00Z"}}
example.com/v1 Gadget:
- NoHealth: {status: {conditions: [Ready=False]}}
apiextensions.k8s.io/v1 CustomResourceDefinition:
- Healthy: {status: {conditions: [NamesAccepted=True, Established=True]}}
- Progressing: {status: {conditions: [NamesAccepted=True, Established=False/Installing]}}
- Degraded: {status: {conditions: [NamesAccepted=False]}}
policy/v1 PodDisruptionBudget:
- Healthy: {status: {conditions: [DisruptionAllowed=False/InsufficientPods]}}
argoproj.io/v1alpha1 Rollout:
- Healthy: {metadata: {generation: 3}, status: {observedGeneration: "3", phase: Healthy}}
- Progressing: {metadata: {generation: 4}, status: {observedGeneration: "3", phase: Healthy}}
- Progressing: {metadata: {annotations: {rollout.argoproj.io/workload-generation: "2"}}, spec: {workloadRef: {name: web}}, status: {workloadObservedGeneration: "1", phase: Healthy}}
- Suspended: {status: {phase: Paused}}
- Progressing: {}
- Degraded: {status: {phase: Degraded, abort: true}}
argoproj.io/v1alpha1 Workflow:
- Progressing: {}
- Degraded: {status: {phase: Error}}
- Suspended: {spec: {suspend: true}, status: {phase: Running}}
- Healthy: {spec: {suspend: true}, status: {phase: Succeeded}}
argoproj.io/v1alpha1 ApplicationSet:
- Healthy: {status: {conditions: [ErrorOccurred=False, ResourcesUpToDate=True]}}
- Degraded: {status: {conditions: [ErrorOccurred=True]}}
- Degraded: {status: {conditions: [ResourcesUpToDate=True, InvalidRolloutConfig=True]}}
- Progressing: {status: {conditions: [ResourcesUpToDate=True, RolloutProgressing=True]}}
argoproj.io/v1alpha1 Application:
- NoHealth: {}
cert-manager.io/v1 Certificate:
- Progressing: {status: {conditions: [Ready=False/DoesNotExist, Issuing=True]}}
- Degraded: {status: {conditions: [Ready=False/DoesNotExist, Issuing=False/Failed]}}
- Progressing: {metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}
- Progressing: {status: {conditions: [Ready=False/DoesNotExist]}}
- Degraded: {status: {conditions: [Ready=False/Expired]}}
external-secrets.io/v1 ExternalSecret:
- Degraded: {status: {conditions: [Ready=False/SecretSyncedError]}}
bitnami.com/v1alpha1 SealedSecret:
- Healthy: {status: {conditions: [Synced=True]}}
- Progressing: {metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [Synced=True]}}
- Degraded: {status: {conditions: [Synced=False]}}
gateway.networking.k8s.io/v1 Gateway:
- Progressing: {status: {conditions: [Accepted=Unknown/Pending, Programmed=Unknown/Pending]}}
- Healthy: {status: {conditions: [Accepted=True, Programmed=True]}}
- Degraded: {status: {conditions: [Accepted=True, Programmed=True], listeners: [{conditions: [ResolvedRefs=False]}]}}
- Degraded: {status: {conditions: [Accepted=True/ListenersNotValid, Programmed=True]}}
- Progressing: {status: {conditions: [Accepted=True, Programmed=False/AddressNotAssigned]}}
gateway.networking.k8s.io/v1 HTTPRoute:
- Healthy: {status: {parents: [{conditions: [Accepted=True, ResolvedRefs=True]}]}}
- Degraded: {status: {parents: [{conditions: [Accepted=True]}, {conditions: [Accepted=False/NotAllowedByListeners]}]}}
monitoring.coreos.com/v1 Alertmanager:
- Progressing: {status: {conditions: [Available=Degraded/SomePodsNotReady]}}
- Degraded: {status: {conditions: [Available=True, Reconciled=False]}}
monitoring.coreos.com/v1 ServiceMonitor:
- NoHealth: {}
keda.sh/v1alpha1 ScaledObject:
- Healthy: {status: {conditions: [Ready=True, Active=False, Fallback=False]}}
- Suspended: {status: {conditions: [Ready=True, Paused=True]}}
- Progressing: {status: {conditions: [Ready=Unknown, Active=Unknown, Fallback=Unknown, Paused=False]}}
- Degraded: {status: {conditions: [Ready=Unknown/PartialTriggerError]}}
- Degraded: {status: {conditions: [Ready=True, Fallback=True]}}
postgresql.cnpg.io/v1 Cluster:
- Healthy: {status: {phase: Cluster in healthy state}}
- Progressing: {status: {phase: Creating a new replica}}
- Degraded: {status: {phase: Unable to create required cluster objects}}
- Degraded: {status: {phase: Cluster has incomplete or invalid image catalog}}
- Suspended: {metadata: {annotations: {cnpg.io/reconciliationLoop: disabled}}}
- Suspended: {status: {phase: Cluster in healthy state, conditions: [{type: cnpg.io/hibernation, status: "True"}]}}
- Progressing: {status: {phase: Cluster in healthy state, conditions: [{type: cnpg.io/hibernation, status: "False", reason: DeletingPods}]}}
- Degraded: {status: {phase: Invalid cluster definition, conditions: [{type: cnpg.io/hibernation, status: "False", reason: WaitingForHealthy}]}}
kafka.strimzi.io/v1beta2 Kafka:
- Progressing: {status: {conditions: [NotReady=True/Creating]}}
- Healthy: {status: {conditions: [Warning=True, Ready=True]}}
serving.knative.dev/v1 Service:
- Progressing: {status: {conditions: [Ready=Unknown]}}
- Degraded: {status: {conditions: [Ready=False/RevisionFailed]}}
cluster.x-k8s.io/v1beta1 Machine:
- Progressing: {status: {phase: Provisioning, conditions: [Ready=False/Waiting/Info]}}
- Degraded: {status: {phase: Provisioning, conditions: [Ready=False/NoQuota/Error]}}
- Suspended: {metadata: {annotations: {cluster.x-k8s.io/paused: ""}}, status: {phase: Running}}
cluster.x-k8s.io/v1beta2 MachineDeployment:
- Healthy: {status: {phase: Running, conditions: [Available=True, RollingOut=False, Paused=False]}}
- Progressing: {status: {phase: Running, conditions: [Available=True, RollingOut=True]}}
s3.aws.upbound.io/v1beta1 Bucket:
- Progressing: {status: {conditions: [Synced=True, Ready=False/Creating]}}
- Degraded: {status: {conditions: [Synced=False/ReconcileError, Ready=True]}}
- Suspended: {status: {conditions: [Synced=False/ReconcilePaused, Ready=True]}}
- Progressing: {status: {conditions: [Synced=True, Ready=True, AsyncOperation=False/Ongoing]}}
- Degraded: {status: {conditions: [Synced=True, Ready=True, UpToDate=False/UpdateFailed]}}
- Healthy: {status: {conditions: [Synced=True, Ready=True, UpToDate=False/UpdateRestricted]}}
aws.upbound.io/v1beta1 ProviderConfig:
- Healthy: {}
helm.toolkit.fluxcd.io/v2 HelmRelease:
- Suspended: {spec: {suspend: true}, status: {conditions: [Ready=True]}}
- Progressing: {metadata: {generation: 1}, status: {observedGeneration: -1}}
- Degraded: {status: {conditions: [Reconciling=True/ProgressingWithRetry, Ready=False/InstallFailed]}}
source.toolkit.fluxcd.io/v1 HelmRepository:
- Healthy: {spec: {type: oci}}
- Progressing: {}
argoproj.io/v1alpha1 AnalysisRun:
- Healthy: {status: {phase: Successful}}
- Progressing: {status: {phase: Running}}
- Unknown: {status: {phase: Inconclusive}}
- Degraded: {status: {phase: Error}}
argoproj.io/v1alpha1 CronWorkflow:
- Healthy: {spec: {suspend: true}}
- Degraded: {status: {conditions: [SpecError=True]}}
argoproj.io/v1alpha1 Sensor:
- Progressing: {status: {conditions: [TriggersProvided=True, Deployed=Unknown]}}
- Healthy: {status: {conditions: [TriggersProvided=True, Deployed=True]}}
cert-manager.io/v1 CertificateRequest:
- Progressing: {status: {conditions: [Approved=True, Ready=False/Pending]}}
- Degraded: {status: {conditions: [Denied=True]}}
acme.cert-manager.io/v1 Order:
- Progressing: {status: {state: ready}}
- Degraded: {status: {state: errored}}
external-secrets.io/v1 SecretStore:
- Healthy: {status: {conditions: [Ready=True/ValidationUnknown]}}
gateway.networking.k8s.io/v1 ListenerSet:
- Degraded: {status: {conditions: [Accepted=True], listeners: [{conditions: [Programmed=False/PortUnavailable]}]}}
gateway.networking.x-k8s.io/v1alpha1 XBackendTrafficPolicy:
- Degraded: {status: {ancestors: [{conditions: [Accepted=False/TargetNotFound]}]}}
monitoring.coreos.com/v1 Prometheus:
- Progressing: {status: {conditions: [Available=False/NoPodReady, Reconciled=True]}}
- Progressing: {status: {conditions: [Available=False/NoPodReadyAndStatefulSetNotFound]}}
- Suspended: {spec: {paused: true}}
postgresql.cnpg.io/v1 Pooler:
- NoHealth: {status: {instances: 1}}
- Progressing: {status: {phase: inactive}}
- Suspended: {status: {phase: paused}}
- Degraded: {status: {phase: failed}}
postgresql.cnpg.io/v1 DatabaseRole:
- Degraded: {metadata: {generation: 2}, status: {observedGeneration: 1, applied: false}}
- Healthy: {status: {applied: true}}
kafka.strimzi.io/v1 KafkaTopic:
- Healthy: {status: {conditions: [Unmanaged=True]}}
- Suspended: {status: {conditions: [ReconciliationPaused=True]}}
kafka.strimzi.io/v1 KafkaRebalance:
- Suspended: {status: {conditions: [ProposalReady=True]}}
- Progressing: {metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [Ready=True]}}
operator.knative.dev/v1beta1 KnativeServing:
- Progressing: {status: {conditions: [Ready=False/NotReady]}}
- Degraded: {status: {conditions: [Ready=False/Error]}}
cluster.x-k8s.io/v1beta2 Cluster:
- Progressing: {status: {phase: Provisioned, conditions: [Available=True, TopologyReconciled=False/ClusterUpgrading]}}
- Healthy: {status: {phase: Provisioned, conditions: [Available=True, TopologyReconciled=False/MachineDeploymentsUpgradeDeferred]}}
- Degraded: {status: {phase: Provisioned, conditions: [TopologyReconciled=False/ReconcileFailed]}}
cluster.x-k8s.io/v1beta2 MachineHealthCheck:
- Progressing: {metadata: {generation: 2}, status: {observedGeneration: 1}}
- Degraded: {status: {expectedMachines: 2, currentHealthy: 1}}
controlplane.cluster.x-k8s.io/v1beta2 KubeadmControlPlane:
- Healthy: {status: {initialization: {controlPlaneInitialized: true}}}
- Progressing: {status: {initialization: {controlPlaneInitialized: true}, conditions: [Available=False]}}
pkg.crossplane.io/v1 Provider:
- Progressing: {status: {conditions: [Installed=True, {type: Healthy, status: "False", message: 'Package runtime health is "Unknown"'}]}}
- Degraded: {status: {conditions: [Installed=True, Healthy=False/UnhealthyPackageRevision]}}
- Healthy: {status: {conditions: [Installed=True, Healthy=True/AwaitingActivation]}}
ops.crossplane.io/v1alpha1 Operation:
- Degraded: {status: {conditions: [Synced=True, Succeeded=False/PipelineError]}}
- Progressing: {status: {conditions: [Succeeded=Unknown/PipelineRunning]}}
ops.crossplane.io/v1alpha1 CronOperation:
- Healthy: {status: {conditions: [Scheduling=True]}}
- Suspended: {status: {conditions: [Scheduling=False/SchedulePaused]}}
apiextensions.crossplane.io/v1alpha1 ManagedResourceDefinition:
- NoHealth: {status: {conditions: [Established=False/InactiveManagedResource]}}
apiextensions.crossplane.io/v1alpha1 ManagedResourceActivationPolicy:
- Degraded: {status: {conditions: [Healthy=Unknown/EncounteredErrors]}}
kustomize.toolkit.fluxcd.io/v1 Kustomization:
- Progressing: {status: {conditions: [Ready=False/DependencyNotReady]}}
- Degraded: {status: {conditions: [Ready=False/BuildFailed]}}
- Healthy: {status: {conditions: [Ready=True]}}
notification.toolkit.fluxcd.io/v1beta3 Alert:
- NoHealth: {}
