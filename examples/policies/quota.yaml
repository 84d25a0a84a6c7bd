# Holds the project "shop" to 8 CPUs and 16 GiB of requests in all.
#
# `objects` is what one Application declares; a rule never sees the others. So the project's total is dealt out in
# shares, and an Application without a share may request nothing. The total then holds however syncs interleave.
#
# Counted: replicas times the requests of all containers, init containers too, with a limit standing in for a missing
# request as it does in Kubernetes. Not seen: what an autoscaler adds, the surge of a rollout, a LimitRange's defaults,
# overlapping runs of a CronJob, and Pods that an operator makes. Use a ResourceQuota to cap those.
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
        cel.bind(shares, {
          'shop-web': {'cpu': '6', 'memory': '8Gi'},
          'shop-db':  {'cpu': '2', 'memory': '8Gi'}
        },
        cel.bind(kinds, ['Pod', 'Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController', 'Job', 'CronJob'],
          object.kind in kinds && ['cpu', 'memory'].exists(resource,
            objects.filter(o, o.kind in kinds).map(o,
              cel.bind(spec, o.spec.?jobTemplate.spec.orValue(o.spec),
              cel.bind(pod, spec.?template.spec.orValue(spec),
                spec.?replicas.or(spec.?parallelism).orValue(1) *
                ([pod] + pod.containers + pod.?initContainers.orValue([])).map(c,
                  quantity(c.?resources.requests[resource].or(c.?resources.limits[resource]).orValue(0))
                ).sum()))
            ).sum().isGreaterThan(quantity(shares[?app.metadata.name][resource].orValue(0))))))
      action: Deny
      message: the Application requests more than its share of the project's CPU or memory
    - name: no-daemon-sets
      stage: Manifest
      when: object.kind == 'DaemonSet'
      action: Deny
      message: what a DaemonSet requests depends on the number of nodes, and cannot be counted
