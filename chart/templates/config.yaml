{{- $config := .Values.config }}
{{- $hosts := empty $config.sshKnownHosts | ternary dict (dict "ssh_known_hosts" $config.sshKnownHosts) }}
{{- $all := dict "argocd-cm" $config.cm "argocd-rbac-cm" $config.rbac "argocd-cmd-params-cm" $config.params "argocd-tls-certs-cm" $config.tlsCerts "argocd-ssh-known-hosts-cm" $hosts }}
{{- $_ := set $all "argocd-notifications-cm" $config.notifications }}
{{- range .Values.extraObjects }}
{{- if and (eq .kind "ConfigMap") (hasKey $all (.metadata.name | default "")) (has .metadata.namespace (list nil $.Release.Namespace)) }}
{{- if get $all .metadata.name }}
{{- fail (printf "the ConfigMap %s is both in config and in extraObjects; take it out of one" .metadata.name) }}
{{- end }}
{{- $_ := unset $all .metadata.name }}
{{- end }}
{{- end }}
{{- $usual := dict }}
{{- if include "windlass.isOn" (list $ $config.defaults) }}
{{- $_ := set $usual "argocd-cm" (mergeOverwrite (dict "resource.exclusions" (.Files.Get "files/exclusions.yaml")) $config.cm) }}
{{- $_ := set $usual "argocd-ssh-known-hosts-cm" (dict "ssh_known_hosts" (print (.Files.Get "files/ssh_known_hosts") $config.sshKnownHosts)) }}
{{- end }}
{{- range $name, $data := $all }}
{{- $owner := include "windlass.owner" (list $ (lookup "v1" "ConfigMap" $.Release.Namespace $name)) }}
{{- if or $data (ne $owner "others") }}
{{- $data = get $usual $name | default $data }}
{{- end }}
{{- /* One that is kept and no longer rendered would keep its data too, such as a withdrawn RBAC rule. */}}
{{- if or $data (has $name $config.empty) (eq $owner "ours") }}
{{- range $.Values.keep }}
{{- if and (eq .kind "ConfigMap") (eq .name $name) (has .namespace (list nil $.Release.Namespace)) }}
{{- fail (printf "the ConfigMap %s is both in config and in keep; take it out of one" $name) }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $name "step" "base" "labels" (dict "app.kubernetes.io/part-of" "argocd") "annotations" (dict "helm.sh/resource-policy" "keep")) | nindent 2 }}
{{- with $data }}
data:
  {{- range $key, $value := . }}
  {{ quote $key }}: {{ include "windlass.text" $value }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
