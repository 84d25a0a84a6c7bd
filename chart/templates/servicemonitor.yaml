{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" (include "windlass.name" $) "labels" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: windlass
      {{- include "windlass.selector" (list $ "") | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - {port: metrics, interval: {{ quote .interval }}}
{{- end }}
{{- end }}
