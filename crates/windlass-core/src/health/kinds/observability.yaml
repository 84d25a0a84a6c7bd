# Source: open-telemetry/opentelemetry-operator, internal/status/collector. Ready tells only whether the workload
# could be written, and a sidecar has no Pods of its own.
- groups: [opentelemetry.io]
  kinds: [OpenTelemetryCollector]
  rules:
  - {if: [.spec.managementState = unmanaged], then: Suspended, say: The operator is told to leave it alone}
  - {if: [Ready=False], then: Degraded}
  - {if: [stale], then: Progressing}
  - if: [partial .status.scale.statusReplicas]
    then: Progressing
    say: &pods "{.status.scale.statusReplicas} Pods are ready"
  - {if: [.spec.mode = sidecar, .status], then: Healthy}
  - {if: [.status.scale.statusReplicas = 0/0, .spec.replicas, not .spec.mode = daemonset], then: Progressing, say: *pods}
  - {if: [.status.scale.statusReplicas], then: Healthy, say: *pods}
  # Older versions count no Pods.
  - {if: [.status.version], then: Healthy}

# Source: grafana/grafana-operator, api/v1beta1/{grafana_types,common}.go and controllers/controller_shared.go.
- groups: [grafana.integreatly.org]
  kinds: [Grafana]
  rules:
  - &suspended {if: [Suspended=True], then: Suspended}
  - {if: [.status.stageStatus = failed], then: Degraded, say: "{.status.stage}: {.status.lastMessage}"}
  - {if: [.status.stage = complete, .status.stageStatus = success], then: Healthy}
  - {if: [.status.stage], then: Progressing, say: "Its stage is {.status.stage}"}

- groups: [grafana.integreatly.org]
  kinds: [GrafanaDashboard, GrafanaDatasource, GrafanaFolder]
  rules:
  - *suspended
  - {if: [InvalidSpec=True], then: Degraded}
  - {if: ["*Synchronized=False"], then: Degraded}
  # The instance or folder may be part of the same sync.
  - {if: ["NoMatching*=True"], then: Progressing}
  - {if: ["*Synchronized=True"], then: Healthy}
  # Older versions have no conditions.
  - {if: [.status.NoMatchingInstances], then: Progressing, say: No Grafana matches its selector}
  - {if: [not .status.conditions, .status.lastMessage], then: Degraded, say: "{.status.lastMessage}"}
  - {if: [not .status.conditions, .status.hash], then: Healthy}

- groups: [grafana-org-operator.kubitus-project.gitlab.io]
  kinds: ["*"]
  like: ready

# Source: jaegertracing/jaeger-operator, apis/v1/jaeger_types.go.
- groups: [jaegertracing.io]
  kinds: [Jaeger]
  state: {in: .status.phase, Healthy: Running, Degraded: Failed}

- groups: [kiali.io]
  kinds: [Kiali]
  like: ansible

# Source: DataDog/datadog-operator, api/datadoghq/v1alpha1/datadogmetric_types.go. A metric that no autoscaler uses is
# not fetched, and so never becomes valid.
- groups: [datadoghq.com]
  kinds: [DatadogMetric]
  rules:
  - {if: [Error=True], then: Degraded}
  - {if: [Valid=True], then: Healthy}
  - {if: [Active=False], then: Healthy}
  - {if: [Valid=False], then: Degraded}

# Source: coralogix/coralogix-operator, internal/utils/conditions.go.
- groups: [coralogix.com]
  kinds: [Alert, RecordingRuleGroupSet]
  rules:
  - {if: [RemoteSynced=True], then: Healthy}
  - {if: [RemoteSynced=False], then: Degraded}

# Source: humio/humio-operator, api/v1alpha1/*_types.go. What is not found is about to be created.
- groups: [core.humio.com]
  kinds: [HumioAction, HumioAlert, HumioCluster, HumioIngestToken, HumioParser, HumioRepository, HumioView]
  rules:
  - {if: [.status.state = ConfigError], then: Degraded, say: "Its configuration is wrong. {.status.message}"}
  like: current
  state: {in: .status.state, why: .status.message, Healthy: Exists|Running, Unknown: Unknown}
