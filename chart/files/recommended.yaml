# Holds the changes that are hard to undo until someone approves them with `windlass app approve`.
apiVersion: windlass.dev/v1alpha1
kind: ChangePolicy
metadata:
  name: recommended
  namespace: argocd
spec:
  rules:
    - name: data-loss
      stage: Change
      when: >-
        verb in ['delete', 'replace'] &&
        oldObject.kind in ['Namespace', 'PersistentVolumeClaim', 'PersistentVolume', 'CustomResourceDefinition']
      action: Confirm
      message: this deletes stored data
    - name: mass-deletion
      stage: Change
      when: verb == 'delete' && changes.filter(c, c.verb == 'delete' && !c.hook).size() > 10
      action: Confirm
      message: more than 10 objects are deleted at once
    - name: scale-to-zero
      stage: Change
      when: >-
        verb in ['update', 'replace'] &&
        object.?spec.replicas.orValue(1) == 0 && oldObject.?spec.replicas.orValue(0) != 0
      action: Confirm
      message: this stops every replica
    - name: likely-rename
      stage: Change
      when: >-
        verb == 'delete' && oldObject.kind in ['Deployment', 'StatefulSet', 'DaemonSet', 'Rollout'] && (
          changes.exists(c, c.verb == 'create' && c.kind == oldObject.kind && c.namespace == oldObject.metadata.namespace) ||
          changes.exists(c, c.verb == 'create' && c.kind == oldObject.kind && c.name == oldObject.metadata.name))
      action: Confirm
      message: a workload is deleted while another is created; if that is a rename, every Pod is replaced at once
    - name: new-cluster-admin
      stage: Change
      when: >-
        verb != 'delete' && object.kind in ['ClusterRoleBinding', 'RoleBinding'] &&
        object.?roleRef.name.orValue('') == 'cluster-admin' && (
          oldObject.?roleRef.name.orValue('') != 'cluster-admin' ||
          object.?subjects.orValue([]).exists(s, !oldObject.?subjects.orValue([]).exists(old,
            old.kind == s.kind && old.name == s.name && old.?namespace.orValue('') == s.?namespace.orValue(''))))
      action: Confirm
      message: this makes someone a cluster-admin
