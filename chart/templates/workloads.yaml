{{- $split := .Values.split }}
{{- if and (not $split.enabled) (or $split.redis.url .Values.networkPolicy.repoEgress) }}
{{- fail "split.redis and networkPolicy.repoEgress are for the repo role's own Pods; set split.enabled" }}
{{- end }}
{{- range $role := ternary (list "server" "controller" "repo") (list "all") $split.enabled }}
{{- $name := ternary $.Release.Name (print $.Release.Name "-" $role) (eq $role "all") }}
---
apiVersion: apps/v1
{{- /* A controller that comes back under its old name gets its clusters back at once. */}}
kind: {{ ternary "StatefulSet" "Deployment" (eq $role "controller") }}
metadata:
  {{- include "windlass.metadata" (list $ $name) | nindent 2 }}
spec:
  replicas: {{ dig $role "replicas" $.Values.replicas $split }}
  {{- if eq $role "controller" }}
  serviceName: {{ $.Release.Name }}-metrics
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels:
      {{- include "windlass.selector" (list $ $role) | nindent 6 }}
  template:
    {{- include "windlass.pod" (list $ $role) | nindent 4 }}
{{- if and $split.enabled $split.disruptionBudgets }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "windlass.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "windlass.selector" (list $ $role) | nindent 6 }}
{{- end }}
{{- end }}
