{{- $service := .Values.service }}
{{- if ne (include "windlass.owner" (list $ (lookup "v1" "Service" .Release.Namespace $service.name))) "others" }}
{{- $labels := dict "app.kubernetes.io/name" $service.name "app.kubernetes.io/component" "server" "app.kubernetes.io/part-of" "argocd" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $service.name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- mergeOverwrite (include "windlass.labels" . | fromYaml) $labels $service.labels | toYaml | nindent 4 }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $service.type }}
  selector:
    {{- include "windlass.selector" (list $ (include "windlass.apiRole" .)) | nindent 4 }}
  ports:
    - {name: http, port: {{ $service.httpPort }}, targetPort: server}
    - {name: https, port: {{ $service.httpsPort }}, targetPort: server}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "windlass.metadata" (list $ (print .Release.Name "-metrics")) | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    {{- include "windlass.selector" (list $ "") | nindent 4 }}
  ports:
    - {name: metrics, port: 8082, targetPort: metrics}
{{- if .Values.split.enabled }}
---
{{- /* Headless, because the callers choose among the replicas themselves. */}}
apiVersion: v1
kind: Service
metadata:
  {{- include "windlass.metadata" (list $ (print .Release.Name "-repo")) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "windlass.selector" (list $ "repo") | nindent 4 }}
  ports:
    - {name: repo, port: 8081, targetPort: repo}
{{- end }}
