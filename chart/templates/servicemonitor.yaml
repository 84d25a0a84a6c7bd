{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ quote $.Release.Name }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- mergeOverwrite (include "windlass.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: windlass
      app.kubernetes.io/instance: {{ quote $.Release.Name }}
      app.kubernetes.io/component: metrics
  endpoints:
    - {port: metrics, interval: {{ quote .interval }}}
{{- end }}
{{- end }}
