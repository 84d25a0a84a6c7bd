{{- $tls := .Values.split.tls }}
{{- if ne (empty $tls.secret) (empty $tls.repoSecret) }}
{{- fail "set both split.tls.secret and split.tls.repoSecret, or neither" }}
{{- end }}
{{- if and .Values.split.enabled (not $tls.secret) }}
{{- /* A certificate with the name windlass-repo may serve, and never call. */}}
{{- $wanted := dict (print .Release.Name "-internal-tls") (list "windlass-internal") (print .Release.Name "-repo-tls") (list "windlass-internal" "windlass-repo") }}
{{- range $name, $data := include "windlass.certificates" (list $ $wanted) | fromJson }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "windlass.metadata" (list $ $name) | nindent 2 }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end }}
