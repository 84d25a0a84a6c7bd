{{- if .Values.policy.recommended }}
{{- $policy := .Files.Get "files/recommended.yaml" | fromYaml }}
apiVersion: {{ $policy.apiVersion }}
kind: {{ $policy.kind }}
metadata:
  {{- include "windlass.metadata" (list $ $policy.metadata.name) | nindent 2 }}
  {{- if not (.Capabilities.APIVersions.Has (print $policy.apiVersion "/" $policy.kind)) }}
  {{- /*
  Helm refuses a release with a kind that the cluster does not know yet, but reads a hook only when its turn has come.
  With the marks of ownership, the next upgrade takes it over as an ordinary object.
  */}}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    meta.helm.sh/release-name: {{ quote .Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .Release.Namespace }}
  {{- end }}
spec:
  {{- toYaml $policy.spec | nindent 2 }}
{{- end }}
