{{/*
The annotations that order an object's writes where a GitOps tool deploys the chart: (list $ STEP).

In a takeover, Argo CD applies the chart and prunes itself in one sync, and within a wave it prunes first. So these steps
come before every usual wave: "base" is what the Pods need, "pods" must become ready, and "traffic" then leads to them.
On the way back, Windlass goes only when all of Argo CD has been applied.
*/}}
{{- define "windlass.order" -}}
argocd.argoproj.io/sync-options: PruneLast=true
{{- if (first .).Values.takeover }}
{{- with get (dict "base" "-1002" "pods" "-1001" "traffic" "-1000") (last . | default "") }}
argocd.argoproj.io/sync-wave: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{/*
"true" if the release began with no installation before it, and otherwise empty. A later upgrade reads the answer from
the annotation on the metrics' Service. Where the cluster cannot be seen, the value `takeover` alone decides.
*/}}
{{- define "windlass.isFresh" -}}
{{- $namespace := .Release.Namespace }}
{{- if .Values.takeover }}
{{- else if .Release.IsUpgrade }}
{{- dig "metadata" "annotations" "windlass.dev/fresh" "" (lookup "v1" "Service" $namespace (print (include "windlass.name" .) "-metrics")) }}
{{- else if not (or (lookup "v1" "ConfigMap" $namespace "argocd-cm") (lookup "v1" "Secret" $namespace "argocd-secret")) -}}
true
{{- end }}
{{- end }}

{{/* "true" or empty, for a value that is true, false, or null to be on in a fresh installation: (list $ VALUE). */}}
{{- define "windlass.isOn" -}}
{{- if not (kindIs "bool" (last .)) }}
{{- include "windlass.isFresh" (first .) }}
{{- else if last . -}}
true
{{- end }}
{{- end }}
