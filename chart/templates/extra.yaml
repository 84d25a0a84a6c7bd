{{- range .Values.extraObjects }}
{{- $object := deepCopy . }}
{{- /* The Pods may mount these, and would never become ready before them. */}}
{{- if and $.Values.takeover (has .kind (list "ConfigMap" "Secret" "PersistentVolumeClaim")) }}
{{- $wave := pick (include "windlass.order" (list $ (eq .kind "PersistentVolumeClaim" | ternary "pods" "base")) | fromYaml) "argocd.argoproj.io/sync-wave" }}
{{- $_ := set $object.metadata "annotations" (merge (dig "annotations" dict $object.metadata) $wave) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}

{{- /* Helm itself would apply these empty objects, and needs none of them. Only it can see the cluster. */}}
{{- if not (and .Values.keep (lookup "v1" "ConfigMap" .Release.Namespace "kube-root-ca.crt")) }}
{{- range .Values.keep }}
---
apiVersion: {{ quote .apiVersion }}
kind: {{ quote .kind }}
metadata:
  name: {{ quote .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  annotations:
    argocd.argoproj.io/hook: Skip
{{- end }}
{{- end }}
