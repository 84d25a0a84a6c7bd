{{- /* Templates, and not the directory crds/, which Helm never upgrades. files/crds.yaml is the output of `windlass crds`. */}}
{{- if .Values.crds.install }}
{{- range .Files.Get "files/crds.yaml" | replace "\r\n" "\n" | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- if ne (include "windlass.owner" (list $ $live)) "others" }}
{{- /* Deleting a CRD would delete every Application, and with them what they deployed. */}}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
