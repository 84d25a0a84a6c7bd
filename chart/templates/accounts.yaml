{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" (include "windlass.serviceAccount" $) "step" "base" "annotations" .Values.serviceAccount.annotations) | nindent 2 }}
{{- end }}
{{- if .Values.split.enabled }}
---
{{- /* It has no rights, and its Pods get no token. */}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" (print (include "windlass.name" $) "-repo") "step" "base") | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
