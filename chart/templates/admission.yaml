{{- $admission := .Values.admission }}
{{- if $admission.enabled }}
{{- $service := print .Release.Name "-admission" }}
{{- $authority := b64enc $admission.caBundle }}
{{- if $admission.createCertificate }}
{{- $name := "windlass-admission-tls" }}
{{- $wanted := dict $name (list (printf "%s.%s.svc" $service .Release.Namespace)) }}
{{- $data := get (include "windlass.certificates" (list $ $wanted) | fromJson) $name }}
{{- $authority = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "windlass.metadata" (list $ $name) | nindent 2 }}
    app.kubernetes.io/part-of: argocd
data:
  {{- toYaml $data | nindent 2 }}
{{- else if not (or $admission.caBundle $admission.annotations) }}
{{- fail "without admission.createCertificate, set admission.caBundle, or admission.annotations that inject one" }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "windlass.metadata" (list $ $service) | nindent 2 }}
spec:
  selector:
    {{- include "windlass.selector" (list $ (include "windlass.apiRole" .)) | nindent 4 }}
  ports:
    - {name: admission, port: {{ $admission.port }}, targetPort: admission}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "windlass.uniqueName" . }}
  labels:
    {{- include "windlass.labels" . | nindent 4 }}
  annotations: {{ toJson $admission.annotations }}
webhooks:
  - name: applications.windlass.dev
    clientConfig:
      service: {namespace: {{ quote .Release.Namespace }}, name: {{ $service }}, port: {{ $admission.port }}, path: /api/admission}
      {{- with $authority }}
      caBundle: {{ . }}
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
