{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $callers := list }}
{{- range list "server" "controller" }}
{{- $callers = append $callers (dict "podSelector" (dict "matchLabels" (include "windlass.selector" (list $ .) | fromYaml))) }}
{{- end }}
{{- range $role := ternary (list "server" "controller" "repo") (list "all") .Values.split.enabled }}
{{- $egress := ternary $policy.repoEgress list (eq $role "repo") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" (print (include "windlass.name" $) "-" $role) "step" "base") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "windlass.selector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress{{ if $egress }}, Egress{{ end }}]
  ingress:
    - {ports: [{port: 8082}]{{ with $policy.metricsFrom }}, from: {{ toJson . }}{{ end }}}
    {{- if has $role (list "all" "server") }}
    - {ports: [{port: 8080}]{{ with $policy.apiFrom }}, from: {{ toJson . }}{{ end }}}
    {{- if $.Values.admission.enabled }}
    {{- /* No selector can name the API server. */}}
    - {ports: [{port: 8443}]}
    {{- end }}
    {{- end }}
    {{- if has $role (list "server" "repo") }}
    - {ports: [{port: {{ ternary 8081 8083 (eq $role "repo") }}}], from: {{ toJson $callers }}}
    {{- end }}
  {{- with $egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
