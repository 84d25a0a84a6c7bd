{{- $admission := .Values.admission }}
{{- if $admission.enabled }}
{{- $service := print (include "windlass.name" $) "-admission" }}
{{- if not (or $admission.createCertificate $admission.caBundle $admission.annotations) }}
{{- fail "without admission.createCertificate, set admission.caBundle, or admission.annotations that inject one" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $service "step" "traffic") | nindent 2 }}
spec:
  selector:
    {{- include "windlass.selector" (list $ (include "windlass.apiRole" .)) | nindent 4 }}
  ports:
    - {name: admission, port: {{ $admission.port }}, targetPort: admission}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" (include "windlass.uniqueName" $) "namespace" "" "step" "base" "annotations" $admission.annotations) | nindent 2 }}
webhooks:
  - name: applications.windlass.dev
    clientConfig:
      service: {namespace: {{ quote .Release.Namespace }}, name: {{ $service }}, port: {{ $admission.port }}, path: /api/admission}
      {{- if and $admission.caBundle (not $admission.createCertificate) }}
      caBundle: {{ b64enc $admission.caBundle }}
      {{- end }}
    rules:
      - {apiGroups: [argoproj.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [applications]}
    {{- with $admission.namespaceSelector }}
    namespaceSelector: {{ toJson . }}
    {{- end }}
    {{- /* Statuses stay writable while no server answers. */}}
    matchConditions:
      - name: spec-or-labels
        expression: oldObject == null || object.spec != oldObject.spec || object.metadata.?labels != oldObject.metadata.?labels
    failurePolicy: {{ $admission.failurePolicy }}
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
{{- end }}
