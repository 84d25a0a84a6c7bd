{{- /* Templates, and not the directory crds/, which Helm never upgrades. files/crds.yaml is the output of `windlass crds`. */}}
{{- if .Values.crds.install }}
{{- range .Files.Get "files/crds.yaml" | replace "\r\n" "\n" | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- if ne (include "windlass.owner" (list $ $live)) "others" }}
{{- /* Deleting a CRD would delete every Application, and with them what they deployed. */}}
{{- $annotations := dict "helm.sh/resource-policy" "keep" }}
{{- /* They are too large for the annotation of a client-side apply. */}}
{{- $_ := set $annotations "argocd.argoproj.io/sync-options" "ServerSideApply=true" }}
{{- $_ := set $crd.metadata "annotations" (merge $annotations (include "windlass.order" (list $ "base") | fromYaml)) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
