{{- if include "windlass.isOn" (list $ .Values.policy.recommended) }}
{{- $policy := .Files.Get "files/recommended.yaml" | fromYaml }}
{{- $annotations := dict }}
{{- if not (.Capabilities.APIVersions.Has (print $policy.apiVersion "/" $policy.kind)) }}
{{- /*
Helm refuses a release with a kind that the cluster does not know yet, but reads a hook only when its turn has come.
With the marks of ownership, the next upgrade takes it over as an ordinary object.
*/}}
{{- $annotations = dict "helm.sh/hook" "post-install,post-upgrade" "meta.helm.sh/release-name" .Release.Name "meta.helm.sh/release-namespace" .Release.Namespace }}
{{- end }}
{{- /* Without the chart's CRDs the kind may not exist at all, and only a value that asks for the policy risks that. */}}
{{- if or (not $annotations) .Values.crds.install .Values.policy.recommended }}
apiVersion: {{ $policy.apiVersion }}
kind: {{ $policy.kind }}
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $policy.metadata.name "annotations" $annotations) | nindent 2 }}
spec:
  {{- toYaml $policy.spec | nindent 2 }}
{{- end }}
{{- end }}
