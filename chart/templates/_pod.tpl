{{/* The IP address that a *.listen.address key names, or nothing for every interface. */}}
{{- define "windlass.host" -}}
{{- $host := default "" . | toString | trim | trimAll "[]" | replace "localhost" "127.0.0.1" }}
{{- if not (has $host (list "0.0.0.0" "::")) }}{{ $host }}{{ end }}
{{- end }}

{{/* The variables of a role, before the user's: (list $ ROLE). */}}
{{- define "windlass.env" -}}
{{- $ := first . }}
{{- $role := last . }}
{{- $host := $.Values.listenHost }}
WINDLASS_DATA_DIR: /var/cache/windlass
WINDLASS_METRICS_LISTEN: "{{ $host }}:8082"
{{- if ne $role "all" }}
WINDLASS_INTERNAL_TLS_DIR: /etc/windlass/internal-tls
{{- end }}
{{- if ne $role "repo" }}
WINDLASS_NAMESPACE: {{ $.Release.Namespace | quote }}
{{- end }}
{{- if has $role (list "all" "controller") }}
WINDLASS_IDENTITY: $(POD_NAME)
{{- end }}
{{- if has $role (list "all" "server") }}
WINDLASS_LISTEN: "{{ $host }}:8080"
{{- if $.Values.admission.enabled }}
WINDLASS_ADMISSION_LISTEN: "{{ $host }}:8443"
{{- end }}
{{- end }}
{{- if has $role (list "server" "controller") }}
WINDLASS_REPO_SERVER: "{{ $.Release.Name }}-repo.{{ $.Release.Namespace }}.svc:8081"
{{- end }}
{{- if eq $role "server" }}
WINDLASS_PEER_LISTEN: "{{ $host }}:8083"
WINDLASS_PEER_ADDRESS: $(POD_IP)
{{- end }}
{{- if eq $role "repo" }}
{{- /* It cannot read argocd-cmd-params-cm. */}}
{{- $stored := dig "data" dict (lookup "v1" "ConfigMap" $.Release.Namespace "argocd-cmd-params-cm") }}
{{- $params := $.Values.config.params | default $stored }}
{{- $repoHost := include "windlass.host" (get $params "reposerver.listen.address") }}
WINDLASS_REPO_LISTEN: "{{ contains ":" $repoHost | ternary (print "[" $repoHost "]") $repoHost | default $host }}:8081"
{{- with include "windlass.host" (get $params "reposerver.metrics.listen.address") }}
WINDLASS_METRICS_HOST: {{ quote . }}
{{- end }}
{{- range $key := list "otlp.address" "otlp.insecure" "otlp.headers" "otlp.attrs" }}
{{- if hasKey $.Values.config.params $key }}
WINDLASS_{{ $key | replace "." "_" | upper }}: {{ get $.Values.config.params $key | toJson }}
{{- end }}
{{- end }}
{{- with $.Values.split.redis }}
{{- if .url }}
WINDLASS_REDIS_URL: {{ .url | quote }}
{{- end }}
{{- if .passwordSecret }}
WINDLASS_REDIS_PASSWORD: {secretKeyRef: {name: {{ .passwordSecret | quote }}, key: {{ .passwordKey | quote }}}}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The Pod template of a role: (list $ ROLE). */}}
{{- define "windlass.pod" -}}
{{- $ := first . }}
{{- $role := last . }}
{{- $values := $.Values }}
{{- $pod := mergeOverwrite (deepCopy $values.pod) (dig $role "pod" dict $values.split | deepCopy) }}
{{- $serves := has $role (list "all" "server") }}
{{- $selector := include "windlass.selector" . | fromYaml }}
{{- $labels := mergeOverwrite (include "windlass.labels" $ | fromYaml) (dict "app.kubernetes.io/component" $role) }}
{{- if $serves }}
{{- /* `argocd --port-forward` looks for a Pod with this label. */}}
{{- $_ := set $labels "app.kubernetes.io/name" $values.service.name }}
{{- $service := lookup "v1" "Service" $.Release.Namespace $values.service.name }}
{{- if eq (include "windlass.owner" (list $ $service)) "others" }}
{{- $labels = mergeOverwrite $labels (dig "spec" "selector" dict $service) }}
{{- end }}
{{- end }}
{{- $annotations := deepCopy $pod.annotations }}
{{- if and $values.config.params (ne $role "repo") }}
{{- $_ := set $annotations "windlass.dev/params" (toJson $values.config.params | sha256sum) }}
{{- end -}}
metadata:
  labels:
    {{- mergeOverwrite $labels $pod.labels $selector | toYaml | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if eq $role "repo" }}
  serviceAccountName: {{ $.Release.Name }}-repo
  {{- else }}
  serviceAccountName: {{ include "windlass.serviceAccount" $ | quote }}
  {{- end }}
  automountServiceAccountToken: {{ ne $role "repo" }}
  {{- /* The links of a Service named windlass-repo would be variables that begin with WINDLASS_. */}}
  enableServiceLinks: false
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $field := list "securityContext" "initContainers" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $pod $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- $spread := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" $selector) }}
  topologySpreadConstraints: {{ $pod.topologySpreadConstraints | default (list $spread) | toJson }}
  containers:
    - name: windlass
      {{- with $values.image }}
      image: {{ empty .digest | ternary (print .repository ":" (.tag | default $.Chart.AppVersion)) (print .repository "@" .digest) | quote }}
      imagePullPolicy: {{ .pullPolicy }}
      {{- end }}
      args: [run{{ if ne $role "all" }}, --roles={{ $role }}{{ end }}]
      env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        {{- range $name, $value := mergeOverwrite (include "windlass.env" . | fromYaml) $pod.env }}
        - name: {{ quote $name }}
          {{- if kindIs "map" $value }}
          valueFrom: {{ toJson $value }}
          {{- else }}
          value: {{ include "windlass.text" $value }}
          {{- end }}
        {{- end }}
      ports:
        - {name: metrics, containerPort: 8082}
        {{- if $serves }}
        - {name: server, containerPort: 8080}
        {{- end }}
        {{- if and $serves $values.admission.enabled }}
        - {name: admission, containerPort: 8443}
        {{- end }}
        {{- if eq $role "server" }}
        - {name: peer, containerPort: 8083}
        {{- end }}
        {{- if eq $role "repo" }}
        - {name: repo, containerPort: 8081}
        {{- end }}
      startupProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 2
        failureThreshold: 60
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 5
        timeoutSeconds: 5
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 10
        failureThreshold: 6
      resources: {{ $pod.resources | default dict | toJson }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: data, mountPath: /var/cache/windlass}
        - {name: tmp, mountPath: /tmp}
        {{- if ne $role "all" }}
        - {name: internal-tls, mountPath: /etc/windlass/internal-tls, readOnly: true}
        {{- end }}
        {{- range $pod.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {{ merge (dict "name" "data") ($pod.dataVolume | default (dict "emptyDir" dict)) | toJson }}
    - {name: tmp, emptyDir: {}}
    {{- if eq $role "repo" }}
    - {name: internal-tls, secret: {secretName: {{ $values.split.tls.repoSecret | default (print $.Release.Name "-repo-tls") | quote }}}}
    {{- else if ne $role "all" }}
    - {name: internal-tls, secret: {secretName: {{ $values.split.tls.secret | default (print $.Release.Name "-internal-tls") | quote }}}}
    {{- end }}
    {{- range $pod.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
