{{- /* A role and its binding: (list $ NAME NAMESPACE ACCOUNT RULES). With no namespace they are cluster-wide. */}}
{{- define "windlass.grant" }}
{{- $ := first . }}
{{- $name := index . 1 }}
{{- $namespace := index . 2 }}
{{- $account := index . 3 }}
{{- $rules := last . }}
{{- $role := empty $namespace | ternary "ClusterRole" "Role" }}
{{- range $kind := list $role (print $role "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $name "namespace" $namespace "step" "base") | nindent 2 }}
{{- if eq $kind $role }}
rules:
  {{- toYaml $rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ quote $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ quote $account }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}
{{- end }}

{{- /* What Windlass needs in its own namespace, wherever it deploys. */}}
{{- define "windlass.ownRules" -}}
- apiGroups: [argoproj.io]
  resources: [applications, applicationsets, appprojects]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [argoproj.io]
  resources: [applicationsets/status, applicationsets/finalizers]
  verbs: [update, patch]
- apiGroups: [windlass.dev]
  resources: [changepolicies]
  verbs: [get, list, watch]
- apiGroups: [windlass.dev]
  resources: [changepolicies/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [list, create]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, patch, delete]
{{- end }}

{{- $rbac := .Values.rbac }}
{{- if and $rbac.clusterWide $rbac.namespaces }}
{{- fail "rbac.namespaces limits nothing while rbac.clusterWide is true; set that to false" }}
{{- end }}
{{- if and $rbac.create (not $rbac.clusterWide) }}
{{- $env := .Values.pod.env }}
{{- if or (get .Values.config.params "application.namespaces") $env.WINDLASS_APPLICATION_NAMESPACES $env.WINDLASS_CLUSTER_SECRET_NAMESPACES }}
{{- fail "Applications and cluster Secrets in other namespaces are watched cluster-wide, which needs rbac.clusterWide" }}
{{- end }}
{{- end }}
{{- if $rbac.create }}
{{- $account := include "windlass.serviceAccount" $ }}
{{- $rules := $rbac.rules }}
{{- $hasTerminal := has (get .Values.config.cm "exec.enabled" | toString | trim | lower) (list "true" "t" "1") }}
{{- if kindIs "bool" $rbac.exec | ternary (not (not $rbac.exec)) $hasTerminal }}
{{- /* A WebSocket begins with a GET, and newer API servers ask for `create` too. */}}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "pods/exec") "verbs" (list "get" "create")) }}
{{- end }}
{{- include "windlass.grant" (list $ (include "windlass.name" $) .Release.Namespace $account (include "windlass.ownRules" . | fromYamlArray)) }}
{{- range ternary (list "") $rbac.namespaces $rbac.clusterWide }}
{{- include "windlass.grant" (list $ (include "windlass.uniqueName" $) . $account $rules) }}
{{- end }}
{{- if and .Values.admission.enabled .Values.admission.createCertificate }}
{{- /* To put the authority of its certificate there. */}}
{{- $rule := dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "validatingwebhookconfigurations") "resourceNames" (list (include "windlass.uniqueName" $)) "verbs" (list "get" "patch") }}
{{- include "windlass.grant" (list $ (print "admission." (include "windlass.uniqueName" $)) "" $account (list $rule)) }}
{{- end }}
{{- end }}
{{- if and $rbac.namespaces $rbac.registerCluster }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" (print (include "windlass.name" $) "-in-cluster") "step" "base" "labels" (dict "argocd.argoproj.io/secret-type" "cluster")) | nindent 2 }}
data:
  name: {{ b64enc "in-cluster" }}
  server: {{ b64enc "https://kubernetes.default.svc" }}
  namespaces: {{ join "," $rbac.namespaces | b64enc | quote }}
{{- end }}
