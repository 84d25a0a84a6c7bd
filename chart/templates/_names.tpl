{{/* What the names of the release's objects begin with. */}}
{{- define "windlass.name" -}}
{{ .Values.fullnameOverride | default .Release.Name }}
{{- end }}

{{/* The labels of everything in the release. */}}
{{- define "windlass.labels" -}}
app.kubernetes.io/name: windlass
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/*
Selects the release's Pods, or those of one role: (list $ ROLE).
The usual labels are left free for whatever Argo CD's Service selects.
*/}}
{{- define "windlass.selector" -}}
windlass.dev/release: {{ include "windlass.name" (first .) | quote }}
{{- with last . }}
windlass.dev/role: {{ . }}
{{- end }}
{{- end }}

{{/*
The metadata of an object: (dict "root" $ "name" NAME "step" STEP), and optionally "labels", "annotations" and
"namespace", which is empty for a cluster-scoped one. _takeover.tpl has the steps.
*/}}
{{- define "windlass.metadata" -}}
name: {{ quote .name }}
{{- with hasKey . "namespace" | ternary .namespace .root.Release.Namespace }}
namespace: {{ quote . }}
{{- end }}
labels:
  {{- mergeOverwrite (include "windlass.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
annotations:
  {{- mergeOverwrite (include "windlass.order" (list .root .step) | fromYaml) (.annotations | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/* The name of an object outside the release's namespace, where a release of the same name may have one too. */}}
{{- define "windlass.uniqueName" -}}
{{ include "windlass.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "windlass.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "windlass.name" .) }}
{{- end }}

{{/* The role whose Pods serve the API. */}}
{{- define "windlass.apiRole" -}}
{{ ternary "server" "all" .Values.split.enabled }}
{{- end }}

{{/* Whose a looked-up object is: "none" if it does not exist, "ours" or "others": (list $ OBJECT). */}}
{{- define "windlass.owner" -}}
{{- $release := (first .).Release }}
{{- $annotations := dig "metadata" "annotations" dict (last .) }}
{{- if not (last .) -}}
none
{{- else if and (eq (get $annotations "meta.helm.sh/release-name") $release.Name) (eq (get $annotations "meta.helm.sh/release-namespace") $release.Namespace) -}}
ours
{{- else -}}
others
{{- end }}
{{- end }}

{{/* A value as quoted text. Helm reads every number in a values file as a float, which would print as 1e+06. */}}
{{- define "windlass.text" -}}
{{ kindIs "string" . | ternary . (toJson .) | toJson }}
{{- end }}
