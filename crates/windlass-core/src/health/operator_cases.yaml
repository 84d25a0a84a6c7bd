# More cases, written as in cases.yaml, for the kinds of operators.
elasticsearch.k8s.elastic.co/v1 Elasticsearch:
- Healthy: {spec: &three {nodeSets: [{count: 1}, {count: 2}]}, status: {phase: Ready, health: green, availableNodes: 3}}
- Progressing: {spec: *three, status: {phase: Ready, health: green, availableNodes: 2}}
- Degraded: {spec: *three, status: {phase: Ready, health: red, availableNodes: 2}}
- Progressing: {status: {phase: Ready, health: yellow}}
- Progressing: {status: {phase: ApplyingChanges, health: red}}
- Degraded: {status: {phase: Invalid, health: green}}
- Progressing: {metadata: &second {generation: 2}, status: {observedGeneration: 1, phase: Ready, health: green}}
logstash.k8s.elastic.co/v1alpha1 Logstash:
- Healthy: {status: {expectedNodes: 1, availableNodes: 1}}
- Progressing: {status: {health: yellow, expectedNodes: 2, availableNodes: 1}}
- Degraded: {status: {health: red}}
acid.zalan.do/v1 postgresql:
- Healthy: {status: {PostgresClusterStatus: Running}}
- Progressing: {status: {PostgresClusterStatus: Updating}}
- Degraded: {status: {PostgresClusterStatus: SyncFailed}}
k8s.mariadb.com/v1alpha1 MariaDB:
- Healthy: &ready {status: {conditions: [Ready=True]}}
- Progressing: {status: {conditions: [Ready=False/StatefulSetNotReady]}}
- Degraded: {status: {conditions: [Ready=False/InitError]}}
- Suspended: {status: {conditions: [Ready=False/Suspended]}}
k8s.mariadb.com/v1alpha1 Backup:
- Degraded: {status: {conditions: [Complete=True/JobFailed]}}
- Healthy: {status: {conditions: [Complete=False/CronJobScheduled]}}
- Progressing: {status: {conditions: [Complete=False/JobRunning]}}
pxc.percona.com/v1 PerconaXtraDBCluster:
- Healthy: {status: {state: ready}}
- Progressing: {metadata: *second, status: {observedGeneration: 1, state: ready}}
- Degraded: {metadata: *second, status: {observedGeneration: 1, state: error}}
clickhouse.altinity.com/v1 ClickHouseInstallation:
- Healthy: {status: {status: Completed}}
- Degraded: {status: {status: Aborted}}
cassandra.rook.io/v1alpha1 Cluster:
- Healthy: {spec: &racks {datacenter: {racks: [{members: 1}, {members: 2}]}}, status: {racks: {a: {readyMembers: 1}, b: {readyMembers: 2}}}}
- Progressing: {spec: *racks, status: {racks: {a: {readyMembers: 1}, b: {readyMembers: 1}}}}
solr.apache.org/v1beta1 SolrCloud:
- Healthy: {status: {replicas: 2, readyReplicas: 2, upToDateNodes: 2}}
- Progressing: {status: {replicas: 2, readyReplicas: 2, upToDateNodes: 1}}
zookeeper.pravega.io/v1beta1 ZookeeperCluster:
- Healthy: {status: {conditions: [PodsReady=True]}}
- Degraded: {status: {conditions: [PodsReady=True, Error=True]}}
db.atlasgo.io/v1alpha1 AtlasSchema:
- Healthy: *ready
- Progressing: {status: {conditions: [Ready=False/GettingDevDB]}}
- Degraded: {status: {conditions: [Ready=False/Migrating, Stalled=True]}}
rabbitmq.com/v1beta1 RabbitmqCluster:
- Healthy: {status: {conditions: [AllReplicasReady=True, ClusterAvailable=True, NoWarnings=False]}}
- Progressing: {status: {conditions: [AllReplicasReady=False/NotAllPodsReady, ClusterAvailable=True]}}
- Degraded: {status: {conditions: [AllReplicasReady=True, ClusterAvailable=True, ReconcileSuccess=False]}}
rabbitmq.com/v1beta1 Queue:
- Healthy: *ready
- Degraded: {metadata: *second, status: {observedGeneration: 1, conditions: [Ready=False]}}
- Progressing: &behind {metadata: *second, status: {observedGeneration: 1, conditions: [Ready=True]}}
kafka.banzaicloud.io/v1beta1 KafkaCluster:
- Healthy: {status: {state: ClusterRunning}}
- Progressing: {status: {state: ClusterRunning, brokersState: {"0": {configurationState: ConfigOutOfSync}}}}
platform.confluent.io/v1beta1 Connector:
- Healthy: {status: {connectorState: RUNNING, tasksReady: 10/10}}
- Progressing: {status: {connectorState: RUNNING, tasksReady: 9/10}}
- Degraded: {status: {connectorState: RUNNING, failedTasksCount: 1}}
platform.confluent.io/v1beta1 Kafka:
- Healthy: {status: {phase: RUNNING}}
- Progressing: {status: {phase: PROVISIONING}}
snapshot.storage.k8s.io/v1 VolumeSnapshot:
- Healthy: {status: {readyToUse: true}}
- Progressing: {status: {readyToUse: false}}
- Degraded: {status: {readyToUse: false, error: {message: no space}}}
ceph.rook.io/v1 CephCluster:
- Healthy: {status: {phase: Ready, ceph: {health: HEALTH_OK}}}
- Degraded: {status: {phase: Ready, ceph: {health: HEALTH_ERR}}}
- Progressing: {status: {phase: Progressing, state: Creating, ceph: {health: HEALTH_WARN}}}
ceph.rook.io/v1 CephObjectStore:
- Healthy: {status: {phase: Connected}}
- Degraded: {metadata: *second, status: {observedGeneration: 1, phase: Failure}}
ocs.openshift.io/v1 StorageCluster:
- Healthy: &available {status: {conditions: [Available=True, Progressing=False, Degraded=False]}}
- Degraded: &degraded {status: {conditions: [Available=True, Degraded=True]}}
objectbucket.io/v1alpha1 ObjectBucketClaim:
- Healthy: {status: {phase: Bound}}
- Degraded: {status: {phase: Failed}}
minio.min.io/v2 Tenant:
- Healthy: {status: {currentState: Initialized, healthStatus: yellow}}
- Degraded: {status: {currentState: Initialized, healthStatus: red}}
- Progressing: {status: {currentState: Restarting MinIO, healthStatus: red}}
cdi.kubevirt.io/v1beta1 DataVolume:
- Healthy: {status: {phase: WaitForFirstConsumer}}
- Degraded: {status: {phase: ImportInProgress, conditions: [Running=False/Error]}}
trident.netapp.io/v1 TridentOrchestrator:
- Healthy: {status: {status: Installed}}
- Degraded: {status: {status: Failed}}
trident.netapp.io/v1 TridentBackendConfig:
- Healthy: {status: {phase: Bound, lastOperationStatus: Success}}
- Degraded: {status: {phase: Bound, lastOperationStatus: Failed}}
astra.netapp.io/v1 Backup:
- Healthy: {status: {state: Completed}}
- Degraded: {status: {state: Error}}
apps.openshift.io/v1 DeploymentConfig:
- Healthy: {spec: &two {replicas: 2}, status: &rolled {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}}
- Progressing: {spec: *two, status: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 1}}
- Progressing: {spec: *two, status: {observedGeneration: 1, replicas: 3, updatedReplicas: 2, availableReplicas: 3}}
- Degraded: &overdue {status: {conditions: [Progressing=False/ProgressDeadlineExceeded]}}
route.openshift.io/v1 Route:
- Healthy: {status: {ingress: [{conditions: [Admitted=True]}]}}
- Degraded: {status: {ingress: [{conditions: [Admitted=True]}, {conditions: [Admitted=False]}]}}
operator.openshift.io/v1 IngressController:
- Healthy: *available
- Degraded: *degraded
- Progressing: {status: {conditions: [Available=True, DeploymentReplicasAllAvailable=False]}}
operators.coreos.com/v1alpha1 Subscription:
- Healthy: {status: {state: AtLatestKnown}}
- Healthy: {status: {state: UpgradePending, installedCSV: a, conditions: [InstallPlanPending=True/RequiresApproval]}}
- Progressing: {status: {state: UpgradePending, conditions: [InstallPlanPending=True/RequiresApproval]}}
- Degraded: {status: {state: AtLatestKnown, conditions: [ResolutionFailed=True]}}
apps.3scale.net/v1alpha1 APIManager:
- Healthy: *available
- Degraded: {status: {conditions: [Available=False, Preflights=False]}}
capabilities.3scale.net/v1beta1 Application:
- Healthy: *ready
- Degraded: {status: {conditions: [{type: Ready, status: "False", message: no such plan}]}}
capabilities.3scale.net/v1beta1 Product:
- Healthy: {status: {conditions: [Synced=True]}}
- Progressing: {status: {conditions: [Orphan=True, Failed=True]}}
- Degraded: {status: {conditions: [Invalid=True]}}
gloo.solo.io/v1 Upstream:
- Healthy: {status: {statuses: {a: {state: Accepted}, b: {state: 1}}}}
- Progressing: {status: {statuses: {a: {state: Accepted}, b: {state: Pending}}}}
- Degraded: {status: {statuses: {a: {state: Accepted}, b: {state: Rejected}}}}
- Degraded: {status: {state: 2}}
projectcontour.io/v1 HTTPProxy:
- Healthy: {status: {currentStatus: valid}}
- Progressing: {metadata: *second, status: {currentStatus: valid, conditions: [{type: Valid, status: "True", observedGeneration: 1}]}}
- Degraded: {status: {conditions: [Valid=False]}}
install.istio.io/v1alpha1 IstioOperator:
- Healthy: {status: {status: HEALTHY}}
- Degraded: {status: {status: ERROR}}
networking.gke.io/v1 ManagedCertificate:
- Healthy: {status: {certificateStatus: Active}}
- Degraded: {status: {certificateStatus: Provisioning, domainStatus: [{status: FailedNotVisible}]}}
nmstate.io/v1 NodeNetworkConfigurationPolicy:
- Healthy: *available
- Suspended: {status: {conditions: [Degraded=True/NoMatchingNode]}}
proclaim.dogmatiq.io/v1 DNSSDServiceInstance:
- Healthy: {status: {conditions: [Advertised=True, Discoverable=True]}}
- Degraded: {status: {conditions: [Advertised=Unknown/AdvertiseError, Discoverable=True]}}
opentelemetry.io/v1beta1 OpenTelemetryCollector:
- Healthy: {status: {scale: {statusReplicas: 2/2}}}
- Progressing: {status: {scale: {statusReplicas: 1/2}, conditions: [Ready=True]}}
- Progressing: {spec: *two, status: {version: "1", scale: {statusReplicas: 0/0}}}
- Healthy: {spec: {mode: sidecar}, status: {version: "1"}}
- Degraded: &failed {status: {conditions: [Ready=False]}}
grafana.integreatly.org/v1beta1 Grafana:
- Healthy: {status: {stage: complete, stageStatus: success}}
- Degraded: {status: {stage: deployment, stageStatus: failed}}
grafana.integreatly.org/v1beta1 GrafanaDashboard:
- Healthy: {status: {conditions: [DashboardSynchronized=True]}}
- Progressing: {status: {hash: a, conditions: [NoMatchingInstance=True]}}
- Degraded: {status: {hash: a, conditions: [DashboardSynchronized=False]}}
jaegertracing.io/v1 Jaeger:
- Healthy: {status: {phase: Running}}
- Degraded: {status: {phase: Failed}}
kiali.io/v1alpha1 Kiali:
- Healthy: {status: {conditions: [Running=True/Successful]}}
- Progressing: {status: {conditions: [Running=True/Running, Successful=True]}}
- Degraded: {status: {conditions: [Failure=True, Running=True/Running]}}
datadoghq.com/v1alpha1 DatadogMetric:
- Healthy: {status: {conditions: [Active=False, Valid=False]}}
- Degraded: {status: {conditions: [Active=True, Valid=False]}}
coralogix.com/v1beta1 Alert:
- Healthy: {status: {conditions: [RemoteSynced=True]}}
- Degraded: {status: {conditions: [RemoteSynced=False]}}
core.humio.com/v1alpha1 HumioView:
- Healthy: {status: {state: Exists}}
- Degraded: {status: {state: ConfigError}}
- Unknown: {status: {state: Unknown}}
kyverno.io/v1 Policy:
- Healthy: *ready
- Healthy: {status: {ready: true}}
- Progressing: *failed
k8s.keycloak.org/v2alpha1 Keycloak:
- Healthy: {status: {conditions: [{type: Ready, status: true}, {type: HasErrors, status: false}]}}
- Degraded: {status: {conditions: [{type: Ready, status: true}, {type: HasErrors, status: true}]}}
- Progressing: {status: {conditions: [Ready=True, RollingUpdate=True]}}
policy.open-cluster-management.io/v1 ConfigurationPolicy:
- Healthy: {status: {compliant: Compliant}}
- Degraded: {status: {compliant: NonCompliant}}
- Progressing: {metadata: *second, status: {compliant: NonCompliant, lastEvaluatedGeneration: 1}}
onepassword.com/v1 OnePasswordItem: [{Healthy: *ready}, {Degraded: *failed}, {Progressing: *behind}]
kubernetes-client.io/v1 ExternalSecret:
- Healthy: {status: {status: SUCCESS}}
- Degraded: {status: {status: "ERROR, no such key"}}
certmanager.k8s.io/v1alpha1 Certificate:
- Progressing: {status: {conditions: [Ready=False/TemporaryCertificate]}}
- Degraded: *failed
stacks.crossplane.io/v1alpha1 ClusterStackInstall:
- Healthy: {status: {conditionedStatus: {conditions: [Ready=True]}}}
sql.cnrm.cloud.google.com/v1beta1 SQLInstance:
- Healthy: *ready
- Progressing: {status: {conditions: [Ready=False/DependencyNotReady]}}
- Degraded: {status: {conditions: [Ready=False/UpdateFailed]}}
core.cnrm.cloud.google.com/v1beta1 ConfigConnector:
- Healthy: {status: {healthy: true}}
- Degraded: {status: {healthy: false}}
karpenter.sh/v1 NodePool:
- Healthy: {status: {conditions: [Ready=True, NodeRegistrationHealthy=Unknown]}}
- Progressing: {status: {conditions: [Ready=False, NodeClassReady=False/NodeClassReadinessUnknown]}}
- Degraded: {status: {conditions: [Ready=False, NodeClassReady=False/NodeClassNotFound]}}
karpenter.sh/v1beta1 NodePool: [{NoHealth: {}}]
iammanager.keikoproj.io/v1alpha1 Iamrole:
- Healthy: {status: {state: Ready}}
- Degraded: {status: {state: PolicyNotAllowed}}
services.cloud.sap.com/v1 ServiceInstance:
- Healthy: {status: {conditions: [Ready=True, Succeeded=True]}}
- Progressing: {status: {conditions: [Ready=True, Succeeded=False/UpdateInProgress]}}
- Degraded: {status: {conditions: [Ready=True, Succeeded=False/UpdateFailed]}}
sparkoperator.k8s.io/v1beta2 SparkApplication:
- Healthy: {status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING}}}
- Progressing: {status: {applicationState: {state: RUNNING}, executorState: {a: PENDING}}}
- Degraded: {status: {applicationState: {state: SUBMISSION_FAILED}}}
flink.apache.org/v1beta1 FlinkDeployment:
- Healthy: {status: {jobManagerDeploymentStatus: READY}}
- Progressing: {spec: {job: {parallelism: 1}}, status: {jobManagerDeploymentStatus: READY, jobStatus: {state: RESTARTING}}}
- Degraded: {status: {jobStatus: {state: RUNNING}, reconciliationStatus: {state: ROLLED_BACK}}}
numaflow.numaproj.io/v1alpha1 Pipeline:
- Healthy: {status: {phase: Running, conditions: [VerticesHealthy=True]}}
- Progressing: {status: {phase: Running, conditions: [VerticesHealthy=False/Progressing]}}
- Degraded: {status: {phase: Running, conditions: [VerticesHealthy=False/Unavailable]}}
numaplane.numaproj.io/v1alpha1 PipelineRollout:
- Healthy: {status: {phase: Deployed, conditions: [ChildResourcesHealthy=True]}}
- Degraded: {status: {phase: Deployed, conditions: [ChildResourcesHealthy=False/PipelineFailed]}}
camel.apache.org/v1 Integration:
- Healthy: *ready
- Degraded: {status: {phase: Error}}
serving.kserve.io/v1beta1 InferenceService:
- Healthy: *behind
- Progressing: *failed
- Degraded: {status: {conditions: [Ready=True], modelStatus: {transitionStatus: BlockedByFailedLoad}}}
flagger.app/v1beta1 Canary:
- Healthy: {status: {phase: Succeeded}}
- Suspended: {status: {phase: WaitingPromotion}}
- Degraded: {status: {phase: Failed}}
lifecycle.keptn.sh/v1 KeptnTask: [{Healthy: {status: {status: Succeeded}}}, {Degraded: {status: {status: Failed}}}]
lifecycle.keptn.sh/v1 KeptnEvaluation: [{Degraded: {status: {overallStatus: Failed}}}]
metrics.keptn.sh/v1 Analysis: [{Healthy: {status: {state: Completed, pass: true}}}, {Degraded: {status: {state: Completed}}}]
metrics.keptn.sh/v1 KeptnMetric: [{Healthy: {status: {value: "0"}}}, {Degraded: {status: {value: "1", errMsg: refused}}}]
promoter.argoproj.io/v1alpha1 ArgoCDCommitStatus: [{Progressing: *ready}, {Degraded: *failed}]
promoter.argoproj.io/v1alpha1 PullRequest: [{Healthy: *ready}, {Degraded: *failed}]
promoter.argoproj.io/v1alpha1 ChangeTransferPolicy:
- Healthy: {status: {conditions: [Ready=True], active: &old {dry: {sha: a}}, proposed: *old}}
- Progressing: {status: {conditions: [Ready=True], active: *old, proposed: &new {dry: {sha: b}}}}
promoter.argoproj.io/v1alpha1 PromotionStrategy:
- Healthy: {status: {conditions: [Ready=True], environments: [{active: *new, proposed: *new}]}}
- Progressing: {status: {conditions: [Ready=True], environments: [{active: *new, proposed: *new}, {active: *old, proposed: *new}]}}
work.karmada.io/v1alpha2 ResourceBinding:
- Healthy: {status: {conditions: [FullyApplied=True], aggregatedStatus: [{health: Healthy}, {health: Unknown}]}}
- Degraded: {status: {conditions: [FullyApplied=True], aggregatedStatus: [{health: Healthy}, {health: Unhealthy}]}}
tower.ansible.com/v1alpha1 AnsibleJob:
- Healthy: {status: {ansibleJobResult: {status: successful}}}
- Degraded: {status: {ansibleJobResult: {status: canceled}}}
apps.kruise.io/v1alpha1 CloneSet:
- Healthy: {spec: *two, status: *rolled}
- Suspended: {spec: {updateStrategy: {partition: 1}}, status: {observedGeneration: 1, replicas: 2, updatedReplicas: 1, expectedUpdatedReplicas: 1}}
- Degraded: {status: {observedGeneration: 1, conditions: [FailedScale=True]}}
apps.kruise.io/v1beta1 StatefulSet:
- Healthy: {spec: *two, status: *rolled}
- Progressing: {spec: {replicas: 3}, status: *rolled}
apps.kruise.io/v1alpha1 DaemonSet:
- Healthy: {status: {observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2}}
- Progressing: {status: {observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}}
apps.kruise.io/v1alpha1 BroadcastJob:
- Healthy: {status: {phase: completed}}
- Degraded: {status: {phase: completed, failed: 1}}
apps.kruise.io/v1alpha1 AdvancedCronJob: [{Healthy: {status: {type: Job}}}, {Suspended: {spec: {paused: true}}}]
rollouts.kruise.io/v1beta1 Rollout:
- Healthy: {status: {phase: Healthy}}
- Suspended: {status: {phase: Progressing, canaryStatus: {currentStepState: StepPaused}}}
- Degraded: {status: {phase: Healthy, conditions: [Succeeded=False]}}
game.kruise.io/v1alpha1 GameServer: [{Healthy: {status: {currentState: Ready}}}, {Degraded: {status: {currentState: Crash}}}]
kubevirt.io/v1 VirtualMachine:
- Healthy: {status: {ready: true, printableStatus: Running}}
- Suspended: {status: {printableStatus: Stopped}}
- Degraded: {status: {printableStatus: ErrorPvcNotFound}}
kubevirt.io/v1 VirtualMachineInstance:
- Healthy: {status: {phase: Running, conditions: [Ready=True]}}
- Progressing: {status: {phase: Running, conditions: [Ready=False]}}
core.spinkube.dev/v1alpha1 SpinApp:
- Healthy: {status: {conditions: [Available=True, Progressing=True/NewReplicaSetAvailable]}}
- Progressing: {status: {conditions: [Available=True, Progressing=True/ReplicaSetUpdated]}}
- Degraded: *overdue
openfaas.com/v1 Function:
- Healthy: {status: {conditions: [Ready=True, Healthy=True]}}
- Degraded: {status: {conditions: [Stalled=True]}}
spot.io/v1beta1 SpotDeployment: [{Healthy: {status: {phase: Healthy}}}, {Degraded: *overdue}]
