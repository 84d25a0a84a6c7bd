# Source: strimzi/strimzi-kafka-operator, KafkaRebalanceState.java in api/, the conditions that the cluster and topic
# operators set, and documentation/modules/operators/proc-converting-managed-topics.adoc.

- groups: [kafka.strimzi.io]
  kinds: [Kafka, KafkaBridge, KafkaConnect, KafkaConnector, KafkaMirrorMaker, KafkaMirrorMaker2, KafkaTopic, KafkaUser]
  rules:
  - {if: [ReconciliationPaused=True], then: Suspended}
  - {if: [stale], then: Progressing}
  - {if: [NotReady=True/Creating], then: Progressing}
  - {if: [NotReady=True], then: Degraded}
  - {if: [Ready=False], then: Degraded}
  - {if: [Ready|Unmanaged=True], then: Healthy}

# A proposal waits for someone to approve it.
- groups: [kafka.strimzi.io]
  kinds: [KafkaRebalance]
  rules:
  - {if: ['.metadata.annotations["strimzi.io/rebalance-template"] = true'], then: NoHealth}
  - {if: [ReconciliationPaused=True], then: Suspended}
  - {if: [stale], then: Progressing}
  - {if: [NotReady=True], then: Degraded}
  - {if: [ProposalReady|Stopped=True], then: Suspended}
  - {if: [Ready=True], then: Healthy}
  - {if: [New|PendingProposal|Rebalancing=True], then: Progressing}
