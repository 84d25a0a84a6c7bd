# Source: rabbitmq/cluster-operator, internal/status. Pods that are starting look like Pods that fail.
- groups: [rabbitmq.com]
  kinds: [RabbitmqCluster]
  rules:
  - {if: [ReconcileSuccess=False], then: Degraded}
  - &stale {if: [stale], then: Progressing}
  - {if: [AllReplicasReady=False/ScaledToZero], then: Suspended}
  - {if: [AllReplicasReady|ClusterAvailable|ReconcileSuccess=False|Unknown], then: Progressing}
  - {if: [AllReplicasReady=True, ClusterAvailable=True], then: Healthy}

# Source: rabbitmq/messaging-topology-operator, api/v1beta1/conditions.go. observedGeneration is that of the last
# success, so a failure is read first.
- groups: [rabbitmq.com]
  kinds: [Binding, Exchange, Permission, Policy, Queue, Shovel, User, Vhost]
  rules:
  - {if: [Ready=False], then: Degraded}
  like: ready

# Source: banzaicloud/koperator, api/v1beta1/common_types.go.
- groups: [kafka.banzaicloud.io]
  kinds: [KafkaCluster]
  rules:
  - if: [.status.state = ClusterRunning, ".status.brokersState[].configurationState = ConfigOutOfSync"]
    then: Progressing
    say: Not all brokers have the latest configuration yet
  state: {in: .status.state, Healthy: ClusterRunning}

# Source: the CRDs of Confluent for Kubernetes, and the states of Kafka Connect.
- groups: [platform.confluent.io]
  kinds: [Connector]
  rules:
  - {if: [.status.state = ERROR], then: Degraded, say: "{.status.conditions[].message}"}
  - {if: [.status.appState = Failed], then: Degraded, say: "{.status.conditions[].message}"}
  - {if: [.status.failedTasksCount], then: Degraded, say: "{.status.failedTasksCount} of its tasks have failed"}
  - *stale
  - if: [.status.connectorState = RUNNING, partial .status.tasksReady]
    then: Progressing
    say: "{.status.tasksReady} tasks are ready"
  state: {in: .status.connectorState, Healthy: RUNNING, Suspended: PAUSED|STOPPED, Degraded: FAILED}

- groups: [platform.confluent.io]
  kinds: [Connect, ControlCenter, Kafka, KsqlDB, SchemaRegistry, Zookeeper]
  like: current
  state: {in: .status.phase, Healthy: RUNNING, Degraded: "FAIL*|ERROR"}
