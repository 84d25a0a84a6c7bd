{{- $service := .Values.service }}
{{- if ne (include "windlass.owner" (list $ (lookup "v1" "Service" .Release.Namespace $service.name))) "others" }}
{{- $labels := dict "app.kubernetes.io/name" $service.name "app.kubernetes.io/component" "server" "app.kubernetes.io/part-of" "argocd" }}
{{- $ports := list (dict "name" "http" "port" $service.httpPort "targetPort" "server") (dict "name" "https" "port" $service.httpsPort "targetPort" "server") }}
{{- $selector := include "windlass.selector" (list $ (include "windlass.apiRole" .)) | fromYaml }}
apiVersion: v1
kind: Service
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $service.name "step" "traffic" "labels" (mergeOverwrite $labels $service.labels) "annotations" $service.annotations) | nindent 2 }}
spec:
  {{- mergeOverwrite (dict "type" $service.type "selector" $selector "ports" $ports) $service.extraSpec | toYaml | nindent 2 }}
{{- end }}
---
{{- $labels := include "windlass.selector" (list $ "") | fromYaml | merge (dict "app.kubernetes.io/component" "metrics") }}
{{- $annotations := empty (include "windlass.isFresh" $) | ternary dict (dict "windlass.dev/fresh" "true") }}
apiVersion: v1
kind: Service
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" (print (include "windlass.name" $) "-metrics") "step" "base" "labels" $labels "annotations" $annotations) | nindent 2 }}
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
  {{- include "windlass.metadata" (dict "root" $ "name" (print (include "windlass.name" $) "-repo") "step" "base") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "windlass.selector" (list $ "repo") | nindent 4 }}
  ports:
    - {name: repo, port: 8081, targetPort: repo}
{{- end }}
