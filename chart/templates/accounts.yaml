{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "windlass.metadata" (list $ (include "windlass.serviceAccount" .)) | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
{{- if .Values.split.enabled }}
---
{{- /* It has no rights, and its Pods get no token. */}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "windlass.metadata" (list $ (print .Release.Name "-repo")) | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
