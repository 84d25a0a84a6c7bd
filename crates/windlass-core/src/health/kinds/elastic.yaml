# Source: elastic/cloud-on-k8s, pkg/apis/elasticsearch/v1/status.go and the types in pkg/apis/{beat,logstash}.

# Red means that some primary shard is unassigned, and yellow that some replica is. Both pass during a planned change.
- groups: [elasticsearch.k8s.elastic.co]
  kinds: [Elasticsearch]
  rules:
  - &stale {if: [stale], then: Progressing}
  - {if: [.status.phase = Invalid], then: Degraded, say: The operator finds it invalid}
  - {if: [.status.phase = Stalled], then: Degraded, say: A node can't be shut down}
  - {if: [.status.phase, not .status.phase = Ready], then: Progressing, say: "Its phase is {.status.phase}"}
  - {if: [.status.health = red], then: Degraded, say: "The cluster is red: some primary shards are unassigned"}
  - if: [".status.availableNodes < .spec.nodeSets[].count"]
    then: Progressing
    say: Not all nodes are available yet
  - {if: [.status.health = yellow], then: Progressing, say: "The cluster is yellow: some replica shards are unassigned"}
  state: {in: .status.health, Healthy: green, Unknown: unknown}

# Yellow means that only some Pods are ready.
- groups: [beat.k8s.elastic.co, logstash.k8s.elastic.co]
  kinds: [Beat, Logstash]
  rules:
  - *stale
  - {if: [.status.health = red], then: Degraded, say: "It is red: no Pod is ready, or it can't reach what it refers to"}
  - if: [.status.availableNodes < .status.expectedNodes]
    then: Progressing
    say: "Not all of its {.status.expectedNodes} Pods are ready yet"
  # Older versions give Logstash no colour.
  - {if: [not .status.health, .status.availableNodes], then: Healthy}
  state: {in: .status.health, Healthy: green}
