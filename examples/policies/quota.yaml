# Holds all Applications of the project "shop" together to 8 CPUs and 16 GiB of requests.
#
# Only growth is denied, so a project that is over its quota can still be fixed and made smaller.
# docs/reference/policy-rules.md says what `requests` counts.
apiVersion: windlass.dev/v1alpha1
kind: ChangePolicy
metadata:
  name: shop-quota
  namespace: argocd
spec:
  match:
    projects: [shop]
  rules:
    - name: total-requests
      stage: Manifest
      when: |
        object.kind in ['Pod', 'Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController', 'Job', 'CronJob', 'Rollout'] &&
        {'cpu': '8', 'memory': '16Gi'}.exists(resource, quota,
          quantity(requests.app[resource]).isGreaterThan(quantity(requests.oldApp[resource])) &&
          quantity(requests.project[resource]).isGreaterThan(quantity(quota)))
      action: Deny
      message: the project may request 8 CPUs and 16Gi of memory in all
    - name: no-daemon-sets
      stage: Manifest
      when: object.kind == 'DaemonSet'
      action: Deny
      message: what a DaemonSet requests depends on the number of nodes, and cannot be counted
