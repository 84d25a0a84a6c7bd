{{- $config := .Values.config }}
{{- $hosts := empty $config.sshKnownHosts | ternary dict (dict "ssh_known_hosts" $config.sshKnownHosts) }}
{{- $all := dict "argocd-cm" $config.cm "argocd-rbac-cm" $config.rbac "argocd-cmd-params-cm" $config.params "argocd-tls-certs-cm" $config.tlsCerts "argocd-ssh-known-hosts-cm" $hosts }}
{{- range $name, $data := $all }}
{{- /* One that is kept and no longer rendered would keep its data too, such as a withdrawn RBAC rule. */}}
{{- if or $data (eq (include "windlass.owner" (list $ (lookup "v1" "ConfigMap" $.Release.Namespace $name))) "ours") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "windlass.metadata" (list $ $name) | nindent 2 }}
    app.kubernetes.io/part-of: argocd
  annotations:
    helm.sh/resource-policy: keep
{{- with $data }}
data:
  {{- range $key, $value := . }}
  {{ quote $key }}: {{ include "windlass.text" $value }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
