# Source: prometheus-operator/prometheus-operator, pkg/apis/monitoring and pkg/operator/statefulset_reporter.go.

# Available has a fourth status, Degraded: some replicas are ready and some are not, as in every rollout.
- groups: [monitoring.coreos.com]
  kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
  rules:
  - {if: [.spec.paused], then: Suspended, say: The operator is told to leave it alone}
  - {if: [Reconciled=False], then: Degraded}
  - {if: [Available=True], then: Healthy}
  - {if: [Available=Degraded], then: Progressing}
  # As with a StatefulSet, Pods that are starting look like Pods that fail. The reasons of shards are joined by "And".
  - {if: ["Available=False/*NoPodReady*|*SomePodsNotReady*|*StatefulSetNotFound*"], then: Progressing}
  - {if: [Available=False], then: Degraded}

# These have a status only where the operator's feature gate for it is on.
- groups: [monitoring.coreos.com]
  kinds: [ServiceMonitor, PodMonitor, Probe, ScrapeConfig, PrometheusRule, AlertmanagerConfig]
  conditions: [".status.bindings[].conditions"]
  rules:
  - {if: [Accepted=False], then: Degraded}
  - {if: [Accepted=True], then: Healthy}
  - {then: NoHealth}
