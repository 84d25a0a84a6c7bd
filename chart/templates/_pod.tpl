{{/* The IP address that a *.listen.address key names, or nothing for every interface. */}}
{{- define "windlass.host" -}}
{{- $host := default "" . | toString | trim | trimAll "[]" | replace "localhost" "127.0.0.1" }}
{{- if not (has $host (list "0.0.0.0" "::")) }}{{ $host }}{{ end }}
{{- end }}

{{/* A role's `pod`, as JSON: (list $ ROLE). */}}
{{- define "windlass.podValues" -}}
{{- $values := (first .).Values }}
{{- mergeOverwrite (deepCopy $values.pod) (dig (last .) "pod" dict $values.split | deepCopy) | toJson }}
{{- end }}

{{/* The source of the data volume as JSON, which is empty for a role that fetches nothing: (list $ ROLE). */}}
{{- define "windlass.dataVolume" -}}
{{- if has (last .) (list "all" "repo") }}
{{- (include "windlass.podValues" . | fromJson).dataVolume | default (dict "emptyDir" dict) | toJson }}
{{- else -}}
{}
{{- end }}
{{- end }}

{{/* The variables of a role, before the user's: (list $ ROLE). */}}
{{- define "windlass.env" -}}
{{- $ := first . }}
{{- $role := last . }}
{{- $host := $.Values.listenHost }}
{{- $volume := include "windlass.dataVolume" . | fromJson }}
WINDLASS_DATA_DIR: /var/cache/windlass
{{- if hasKey $volume "emptyDir" }}
{{- /* With room for renders under way, they fit into the 4 GiB that the Pod requests. */}}
WINDLASS_CACHE_LIMIT_MIB: 512
WINDLASS_REPOSITORIES_LIMIT_MIB: 2560
{{- end }}
{{- if and $volume (dig "resources" "limits" "cpu" "" (include "windlass.podValues" . | fromJson)) }}
WINDLASS_RENDER_PARALLELISM: {resourceFieldRef: {resource: limits.cpu, divisor: "1"}}
{{- end }}
WINDLASS_METRICS_LISTEN: "{{ $host }}:8082"
{{- if ne $role "all" }}
WINDLASS_INTERNAL_TLS_DIR: /etc/windlass/internal-tls
{{- end }}
{{- if ne $role "repo" }}
WINDLASS_NAMESPACE: {fieldRef: {fieldPath: metadata.namespace}}
{{- end }}
{{- if has $role (list "all" "controller") }}
WINDLASS_IDENTITY: $(POD_NAME)
{{- end }}
{{- if has $role (list "all" "server") }}
WINDLASS_LISTEN: "{{ $host }}:8080"
{{- if and $.Values.dex.enabled (not (pick $.Values.config.params "server.dex.server" "server.dex.server.strict.tls")) }}
WINDLASS_DEX_SERVER_STRICT_TLS: "true"
{{- end }}
{{- if $.Values.admission.enabled }}
WINDLASS_ADMISSION_LISTEN: "{{ $host }}:8443"
{{- if $.Values.admission.createCertificate }}
WINDLASS_ADMISSION_CONFIGURATION: {{ include "windlass.uniqueName" $ | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- if has $role (list "server" "controller") }}
WINDLASS_REPO_SERVER: "{{ include "windlass.name" $ }}-repo.{{ $.Release.Namespace }}.svc:8081"
{{- if not $.Values.split.tls.secret }}
WINDLASS_INTERNAL_TLS_SECRET: {{ include "windlass.name" $ }}-internal-tls
WINDLASS_REPO_TLS_SECRET: {{ include "windlass.name" $ }}-repo-tls
{{- end }}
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
{{- $pod := include "windlass.podValues" . | fromJson }}
{{- $volume := include "windlass.dataVolume" . | fromJson }}
{{- $resources := $pod.resources | default dict }}
{{- if and (hasKey $volume "emptyDir") (not (dig "limits" "ephemeral-storage" "" $resources)) }}
{{- $resources = merge $resources (dict "requests" (dict "ephemeral-storage" "4Gi")) }}
{{- end }}
{{- include "windlass.leaveIdsToOpenShift" (list $ $pod) }}
{{- $sidecars := $volume | empty | ternary list $pod.sidecars }}
{{- $ownVolumes := list }}
{{- range $pod.volumes }}{{ $ownVolumes = append $ownVolumes .name }}{{ end }}
{{- /* The kubelet would mount the token into every container, so where there are others it is mounted by name. */}}
{{- $projects := and (ne $role "repo") (or $sidecars $pod.initContainers) }}
{{- $image := include "windlass.image" $ }}
{{- $confined := include "windlass.confined" $ | fromJson }}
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
  serviceAccountName: {{ include "windlass.name" $ }}-repo
  {{- else }}
  serviceAccountName: {{ include "windlass.serviceAccount" $ | quote }}
  {{- end }}
  automountServiceAccountToken: {{ and (ne $role "repo") (not $projects) }}
  {{- /* The links of a Service named windlass-repo would be variables that begin with WINDLASS_. */}}
  enableServiceLinks: false
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $field := list "securityContext" "nodeSelector" "tolerations" "affinity" "priorityClassName" "hostAliases" "dnsPolicy" "dnsConfig" }}
  {{- with get $pod $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- $spread := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" $selector) }}
  topologySpreadConstraints: {{ $pod.topologySpreadConstraints | default (list $spread) | toJson }}
  {{- if or $sidecars $pod.initContainers }}
  initContainers:
    {{- if $sidecars }}
    - name: plugin-server
      image: {{ quote $image }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: [plugin-server, --install=/var/run/argocd]
      resources: {{ toJson $resources }}
      securityContext: {{ toJson $confined }}
      volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
    {{- end }}
    {{- range $pod.initContainers }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
  containers:
    - name: windlass
      image: {{ quote $image }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: [run{{ if ne $role "all" }}, --roles={{ $role }}{{ end }}]
      env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        {{- include "windlass.variables" (list (include "windlass.env" . | fromYaml) $pod.env) | trim | nindent 8 }}
      {{- with $pod.envFrom }}
      envFrom: {{ toJson . }}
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
      resources: {{ toJson $resources }}
      securityContext: {{ toJson $confined }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: data, mountPath: /var/cache/windlass}
        - {name: tmp, mountPath: /tmp}
        {{- if ne $role "all" }}
        - {name: internal-tls, mountPath: /etc/windlass/internal-tls}
        {{- end }}
        {{- if and $volume (not (toJson $pod.volumeMounts | contains "\"/dev/shm\"")) }}
        {{- /* It holds keys and plaintext. The runtime's own is shared by all containers of a Pod. */}}
        - {name: private-memory, mountPath: /dev/shm}
        {{- end }}
        {{- if $sidecars }}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        {{- end }}
        {{- if $projects }}
        - {name: cluster-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
        {{- end }}
        {{- range $pod.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
    {{- range $sidecars }}
    - {{ toJson . }}
    {{- end }}
  volumes:
    {{- if $volume }}
    - {name: private-memory, emptyDir: {medium: Memory}}
    {{- end }}
    {{- range $name := list "plugins" "var-files" }}
    {{- if and $sidecars (not (has $name $ownVolumes)) }}
    - {name: {{ $name }}, emptyDir: {}}
    {{- end }}
    {{- end }}
    {{- if $projects }}
    - name: cluster-token
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3600}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
    {{- end }}
    - {{ merge (dict "name" "data") ($volume | default (dict "emptyDir" dict)) | toJson }}
    - {name: tmp, emptyDir: {}}
    {{- if eq $role "repo" }}
    - {name: internal-tls, secret: {secretName: {{ $values.split.tls.repoSecret | default (print (include "windlass.name" $) "-repo-tls") | quote }}}}
    {{- else if and (ne $role "all") $values.split.tls.secret }}
    - {name: internal-tls, secret: {secretName: {{ quote $values.split.tls.secret }}}}
    {{- else if ne $role "all" }}
    - {name: internal-tls, emptyDir: {medium: Memory}}
    {{- end }}
    {{- range $pod.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
