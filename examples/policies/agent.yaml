# For a cluster behind an agent. Holds the common ways in which a deployment gains rights beyond its own namespace,
# until someone in that cluster approves them. Add the namespaces of your own powerful service accounts.
apiVersion: windlass.dev/v1alpha1
kind: ChangePolicy
metadata:
  name: contain
  namespace: windlass-agent
spec:
  rules:
    - name: system-namespaces
      stage: Change
      when: >-
        (verb == 'delete' ? oldObject : object).metadata.?namespace.orValue('').startsWith('kube-')
      action: Confirm
      message: this changes a namespace of Kubernetes itself
    - name: rights-and-admission
      stage: Change
      when: >-
        cel.bind(it, verb == 'delete' ? oldObject : object,
          it.kind in ['ClusterRole', 'ClusterRoleBinding', 'APIService', 'PersistentVolume', 'Node'] ||
          it.apiVersion.startsWith('admissionregistration.k8s.io/'))
      action: Confirm
      message: this changes the whole cluster
    - name: pod-security
      stage: Change
      when: >-
        verb != 'delete' && object.kind == 'Namespace' &&
        !(object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') in ['baseline', 'restricted'])
      action: Confirm
      message: without Pod Security, a Pod in this namespace may take over its node
