{{- with .Values.ingress }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" (include "windlass.name" $) "annotations" .annotations) | nindent 2 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: {{ quote .path }}
            pathType: Prefix
            backend:
              service: {name: {{ quote $.Values.service.name }}, port: {name: {{ .backendPort }}}}
{{- end }}
{{- end }}
