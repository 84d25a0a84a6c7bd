{{- $split := .Values.split }}
{{- if and (not $split.enabled) (or $split.redis.url .Values.networkPolicy.repoEgress) }}
{{- fail "split.redis and networkPolicy.repoEgress are for the repo role's own Pods; set split.enabled" }}
{{- end }}
{{- if ne (empty $split.tls.secret) (empty $split.tls.repoSecret) }}
{{- fail "set both split.tls.secret and split.tls.repoSecret, or neither" }}
{{- end }}
{{- range $role := ternary (list "server" "controller" "repo") (list "all") $split.enabled }}
{{- $name := ternary (include "windlass.name" $) (print (include "windlass.name" $) "-" $role) (eq $role "all") }}
---
apiVersion: apps/v1
{{- /* A controller that comes back under its old name gets its clusters back at once. */}}
kind: {{ ternary "StatefulSet" "Deployment" (eq $role "controller") }}
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $name "step" "pods") | nindent 2 }}
spec:
  {{- $replicas := dig $role "replicas" $.Values.replicas $split }}
  replicas: {{ $replicas }}
  {{- $volume := include "windlass.dataVolume" (list $ $role) | fromJson }}
  {{- if and $volume (not (hasKey $volume "emptyDir")) (not (hasKey $volume "ephemeral")) }}
  {{- if gt (int $replicas) 1 }}
  {{- fail "each Pod of the repo role needs a data directory of its own; make dataVolume an emptyDir or an ephemeral volume, or set split.repo.replicas to 1" }}
  {{- end }}
  {{- /* The new Pod cannot have the volume, or its lock, until the old one has gone. */}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  {{- if eq $role "controller" }}
  serviceName: {{ include "windlass.name" $ }}-metrics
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
  {{- include "windlass.metadata" (dict "root" $ "name" $name "step" "pods") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "windlass.selector" (list $ $role) | nindent 6 }}
{{- end }}
{{- end }}
