# Source: kubeflow/spark-operator, api/v1beta2/sparkapplication_types.go.
- groups: [sparkoperator.k8s.io]
  kinds: [SparkApplication]
  rules:
  # A streaming job never completes, so one that runs is healthy, once it has an executor.
  - if: [.status.applicationState.state = RUNNING, "not .status.executorState[] = RUNNING|COMPLETED"]
    then: Progressing
    say: No executor is running yet
  state:
    in: .status.applicationState.state
    why: .status.applicationState.errorMessage
    Healthy: RUNNING|COMPLETED
    Suspended: SUSPENDED
    Degraded: FAILED|SUBMISSION_FAILED
    Unknown: UNKNOWN

# Source: apache/flink-kubernetes-operator, ResourceLifecycleState, JobManagerDeploymentStatus and ReconciliationState.
- groups: [flink.apache.org]
  kinds: [FlinkDeployment]
  rules:
  - &stale {if: [stale], then: Progressing}
  - {if: [.status.lifecycleState = FAILED], then: Degraded, say: "It has failed. {.status.error}"}
  - {if: [.status.jobManagerDeploymentStatus = ERROR], then: Degraded, say: "Its JobManager has failed. {.status.error}"}
  - {if: [.status.jobStatus.state = FAILED], then: Degraded, say: "Its job has failed. {.status.error}"}
  - {if: [.status.reconciliationStatus.state = ROLLED_BACK], then: Degraded, say: The latest change was rolled back}
  - {if: [.status.reconciliationStatus.state = UPGRADING|ROLLING_BACK], then: Progressing, say: It is being changed}
  # Like a CronJob, a suspended one holds up no sync.
  - {if: [.status.lifecycleState = SUSPENDED], then: Healthy, say: Its job is suspended}
  - {if: [.status.jobStatus.state = RUNNING|FINISHED|SUSPENDED], then: Healthy, say: "Its job is {.status.jobStatus.state}"}
  # A session cluster has no job.
  - {if: [not .spec.job, .status.jobManagerDeploymentStatus = READY], then: Healthy}
  state: {in: .status.jobStatus.state, why: .status.error}

# Source: numaproj/numaflow, pkg/apis/numaflow/v1alpha1/*_types.go and pkg/reconciler/util.go.
- groups: [numaflow.numaproj.io]
  kinds: [InterStepBufferService, MonoVertex, Pipeline, Vertex]
  rules:
  - *stale
  - &failed {if: [.status.phase = Failed], then: Degraded, say: "{.status.message}"}
  - if: ['.metadata.labels["numaplane.numaproj.io/progressive-result-state"] = failed']
    then: Degraded
    say: Numaplane has tried it as an upgrade, and it failed
  # Like a CronJob, a paused one holds up no sync.
  - {if: [.status.phase = Paused], then: Healthy, say: It is paused}
  - {if: ["*=False", "not *=False/Progressing", "not ChildrenResourcesHealthy=False/Unavailable"], then: Degraded}
  - {if: ["*=False|Unknown"], then: Progressing}
  state: {in: .status.phase, why: .status.message, Healthy: Running}

# Source: numaproj/numaplane, pkg/apis/numaplane/v1alpha1/status_types.go and internal/controller.
- groups: [numaplane.numaproj.io]
  kinds: [ISBServiceRollout, MonoVertexRollout, NumaflowControllerRollout, PipelineRollout]
  rules:
  - *stale
  - *failed
  - {if: [ProgressiveUpgradeSucceeded=False], then: Degraded}
  - {if: [.status.upgradeInProgress], then: Progressing, say: "An upgrade is under way: {.status.upgradeInProgress}"}
  - {if: ["ChildResourcesHealthy=False/Progressing|*Pending"], then: Progressing}
  - {if: [ChildResourcesHealthy=False], then: Degraded}
  - {if: ["*PausingOrPaused=True/*Paused"], then: Healthy}
  - {if: ["*PausingOrPaused=True"], then: Progressing}
  - {if: [.status.phase = Deployed, ChildResourcesHealthy=True], then: Healthy}

# Source: apache/camel-k, pkg/apis/camel/v1/integration_types.go.
- groups: [camel.apache.org]
  kinds: [Integration]
  rules:
  - *stale
  - {if: [Ready=False/Error], then: Degraded}
  - {if: [.status.phase = Error], then: Degraded, say: Its phase is Error}
  - {if: [.status.phase = Build Complete], then: Suspended, say: "It is built, and waits to be deployed"}
  like: becomes-ready

# Source: kserve/kserve, pkg/apis/serving/v1beta1/inference_service_status.go. Ready is False while Pods start.
# Its observedGeneration is that of its workload, and says nothing of its own.
- groups: [serving.kserve.io]
  kinds: [InferenceService]
  rules:
  - {if: [Stopped=True], then: Suspended}
  - if: [.status.modelStatus.transitionStatus = BlockedByFailedLoad|InvalidSpec]
    then: Degraded
    say: "{.status.modelStatus.transitionStatus}. {.status.modelStatus.lastFailureInfo.message}"
  - {if: ["*=False/*Failed|ProgressDeadlineExceeded"], then: Degraded}
  - {if: [.status.modelStatus.transitionStatus = InProgress], then: Progressing, say: The model is being loaded}
  - {if: [Ready=True], then: Healthy}
