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
windlass.dev/release: {{ (first .).Release.Name | quote }}
{{- with last . }}
windlass.dev/role: {{ . }}
{{- end }}
{{- end }}

{{/* The metadata of a namespaced object: (list $ NAME). */}}
{{- define "windlass.metadata" -}}
name: {{ last . | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "windlass.labels" (first .) | nindent 2 }}
{{- end }}

{{/* The name of an object outside the release's namespace, where a release of the same name may have one too. */}}
{{- define "windlass.uniqueName" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}
{{- end }}

{{- define "windlass.serviceAccount" -}}
{{ .Values.serviceAccount.name | default .Release.Name }}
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
