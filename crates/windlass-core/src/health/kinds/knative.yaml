# Source: knative/specs, specs/common/error-signalling.md and specs/eventing/control-plane.md;
# knative/operator, pkg/apis/operator/v1beta1/knativeserving_lifecycle.go.

# In Knative, Ready sums up the other conditions: Unknown while work goes on, False once it has failed.
- groups: [serving.knative.dev]
  kinds: [Service, Configuration, Revision, Route, DomainMapping]
  rules: &ready
  - {if: [stale], then: Progressing}
  - {if: [Ready=True], then: Healthy}
  - {if: [Ready=False], then: Degraded}

- groups: [eventing.knative.dev, messaging.knative.dev, sources.knative.dev, flows.knative.dev, sinks.knative.dev]
  kinds: [Broker, Trigger, "*Channel", Subscription, "*Source", SinkBinding, Sequence, Parallel, "*Sink"]
  rules: *ready

# The operator is the exception: it is False while it waits for its Deployments.
- groups: [operator.knative.dev]
  kinds: [KnativeServing, KnativeEventing]
  rules:
  - {if: [stale], then: Progressing}
  - {if: [Ready=True], then: Healthy}
  - {if: [Ready=False/Error], then: Degraded}
