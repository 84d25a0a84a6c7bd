{{- define "windlass.image" -}}
{{- with .Values.image }}
{{- empty .digest | ternary (print .repository ":" (.tag | default $.Chart.AppVersion)) (print .repository "@" .digest) }}
{{- end }}
{{- end }}

{{/* The securityContext of a container, as JSON. */}}
{{- define "windlass.confined" -}}
{"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}}
{{- end }}

{{/* The entries of a container's `env`, from the chart's variables and the user's, which win: (list OWN GIVEN). */}}
{{- define "windlass.variables" -}}
{{- $env := first . }}
{{- range $name, $value := last . }}
{{- $_ := set $env $name $value }}
{{- end }}
{{- range $name, $value := $env }}
- name: {{ quote $name }}
  {{- if kindIs "map" $value }}
  valueFrom: {{ toJson $value }}
  {{- else }}
  value: {{ include "windlass.text" $value }}
  {{- end }}
{{- end }}
{{- end }}

{{/* OpenShift gives each namespace its own range of IDs, and refuses a Pod that names another: (list $ POD). */}}
{{- define "windlass.leaveIdsToOpenShift" -}}
{{- $pod := last . }}
{{- if (first .).Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- range $field, $id := pick ($pod.securityContext | default dict) "runAsUser" "runAsGroup" "fsGroup" }}
{{- if eq (int $id) 65532 }}
{{- $_ := unset $pod.securityContext $field }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
