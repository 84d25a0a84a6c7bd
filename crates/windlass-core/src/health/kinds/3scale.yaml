# Source: 3scale/3scale-operator, the types in apis/ and the status reconcilers in controllers/.

- groups: [apps.3scale.net]
  kinds: [APIManager]
  rules:
  - {if: [Available=True], then: Healthy}
  - {if: [Preflights=False], then: Degraded}
  - {if: [Available=False/MissingWatchedSecrets], then: Degraded}
  - {if: [Available=False], then: Progressing}

# These have Ready alone, whose message is the error.
- groups: [capabilities.3scale.net]
  kinds: [Application, Tenant]
  rules:
  - {if: [.status.state = suspended, not Ready=False], then: Suspended, say: The application is suspended}
  - {if: [Ready=False, "not .status.conditions[].message"], then: Progressing}
  like: ready

# An orphan refers to an object that does not exist yet, and is tried again.
- groups: [capabilities.3scale.net]
  kinds:
  - ActiveDoc
  - ApplicationAuth
  - Backend
  - CustomPolicyDefinition
  - DeveloperAccount
  - DeveloperUser
  - OpenAPI
  - Product
  - ProxyConfigPromote
  rules:
  - {if: [stale], then: Progressing}
  - {if: [Invalid=True], then: Degraded}
  - {if: [Orphan|Waiting|In-progress=True], then: Progressing}
  - {if: [Failed=True], then: Degraded}
  - {if: [.status.developerUserState = suspended], then: Suspended, say: The user is suspended}
  - {if: [Ready|Synced=True], then: Healthy}
