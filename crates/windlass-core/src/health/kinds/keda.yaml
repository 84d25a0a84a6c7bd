# Active only tells whether there is work to scale for.
- groups: [keda.sh]
  kinds: [ScaledObject, ScaledJob]
  rules:
  - {if: [Ready=False], then: Degraded}
  - {if: [Ready=Unknown/PartialTriggerError], then: Degraded}
  - {if: [Paused=True], then: Suspended}
  - {if: [Fallback=True], then: Degraded}
  - {if: [Ready=True], then: Healthy}
