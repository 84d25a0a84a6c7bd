# Source: kedacore/keda, the condition types in apis/, and the reasons that controllers/keda and pkg/scaling set.

# Active only tells whether there is work to scale for. HPAActive mirrors the autoscaler, which KEDA keeps out of Ready.
- groups: [keda.sh]
  kinds: [ScaledObject, ScaledJob]
  rules:
  - {if: [Ready=False], then: Degraded}
  - {if: [Ready=Unknown/PartialTriggerError], then: Degraded}
  - {if: [Paused=True], then: Suspended}
  - {if: [Fallback=True], then: Degraded}
  - {if: [Ready=True], then: Healthy}
