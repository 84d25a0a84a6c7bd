# Applies to every Application whose destination's cluster Secret has the label tenant=team-a.
apiVersion: windlass.dev/v1alpha1
kind: ChangePolicy
metadata:
  name: team-a
  namespace: argocd
spec:
  match:
    clusterSelector:
      matchLabels: {tenant: team-a}
  rules:
    - name: own-project
      stage: Application
      when: "!app.spec.project.startsWith('team-a')"
      action: Deny
      message: only the projects of team-a may deploy to its clusters
    - name: named-revision
      stage: Application
      when: >-
        app.spec.?sources.orValue([?app.spec.?source]).exists(s, s.?targetRevision.orValue('HEAD') == 'HEAD')
      action: Warn
      message: name a branch, a tag or a commit
    # The first line of these two finds the Pod's spec in a Pod, a workload or a CronJob.
    - name: own-registry
      stage: Manifest
      when: >-
        cel.bind(pod, object.?spec.jobTemplate.spec.template.spec.or(object.?spec.template.spec).orValue(object.?spec.orValue({})),
          (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(c,
            !c.image.startsWith('registry.example.com/team-a/')))
      action: Deny
      message: images must come from registry.example.com/team-a
    - name: no-host-access
      stage: Manifest
      when: >-
        cel.bind(pod, object.?spec.jobTemplate.spec.template.spec.or(object.?spec.template.spec).orValue(object.?spec.orValue({})),
          ['hostNetwork', 'hostPID', 'hostIPC'].exists(field, pod[?field].orValue(false) == true) ||
          pod.?volumes.orValue([]).exists(v, has(v.hostPath)) ||
          (pod.?containers.orValue([]) + pod.?initContainers.orValue([])).exists(c,
            c.?securityContext.privileged.orValue(false) == true))
      action: Deny
      message: Pods may not reach into their node
    - name: keep-volumes
      stage: Change
      when: verb in ['delete', 'replace'] && oldObject.kind in ['Namespace', 'PersistentVolumeClaim']
      action: Confirm
      message: this deletes stored data
