{{- $dex := .Values.dex }}
{{- if $dex.enabled }}
{{- $name := print (include "windlass.name" $) "-dex" }}
{{- $account := $dex.serviceAccount.name | default $name }}
{{- $selector := include "windlass.selector" (list $ "dex") | fromYaml }}
{{- $labels := mergeOverwrite (include "windlass.labels" $ | fromYaml) (dict "app.kubernetes.io/component" "dex") }}
{{- range $field := list "sidecars" "initContainers" "dataVolume" "topologySpreadConstraints" }}
{{- if get $dex.pod $field }}
{{- fail (printf "Dex's Pod takes no %s; take it out of dex.pod, or run Dex apart" $field) }}
{{- end }}
{{- end }}
{{- /* It takes only its place in the cluster from the other Pods, whose variables and volumes may hold credentials. */}}
{{- $fields := list "securityContext" "nodeSelector" "tolerations" "affinity" "priorityClassName" "hostAliases" "dnsPolicy" "dnsConfig" }}
{{- $pod := dict }}
{{- range $fields }}
{{- $_ := set $pod . (get $.Values.pod . | deepCopy) }}
{{- end }}
{{- $pod = mergeOverwrite $pod (deepCopy $dex.pod) }}
{{- include "windlass.leaveIdsToOpenShift" (list $ $pod) }}
{{- if $dex.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $account "step" "base" "annotations" $dex.serviceAccount.annotations) | nindent 2 }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $secrets := prepend $dex.secrets "argocd-secret" }}
{{- range regexFindAll `\$[a-z0-9][-.a-z0-9]*:[-.\w]` (get .Values.config.cm "dex.config" | toString) -1 }}
{{- $secrets = append $secrets (trimPrefix "$" . | splitList ":" | first) }}
{{- end }}
{{- $rules := list }}
{{- range $resource, $names := dict "configmaps" (list "argocd-cm" "argocd-cmd-params-cm") "secrets" (uniq $secrets) }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list $resource) "resourceNames" $names "verbs" (list "get")) }}
{{- end }}
{{- include "windlass.grant" (list $ $name .Release.Namespace $account $rules) }}
{{- end }}
{{- $service := lookup "v1" "Service" .Release.Namespace $dex.service.name }}
{{- if eq (include "windlass.owner" (list $ $service)) "others" }}
{{- $labels = mergeOverwrite $labels (dig "spec" "selector" dict $service) }}
{{- else }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $dex.service.name "step" "traffic") | nindent 2 }}
spec:
  selector: {{ toJson $selector }}
  ports:
    {{- /* The port has the name that Argo CD's has, and a service mesh must not take its TLS for HTTP. */}}
    - {name: http, port: {{ $dex.service.port }}, targetPort: http, appProtocol: TCP}
{{- end }}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $servers := dict "podSelector" (dict "matchLabels" (include "windlass.selector" (list $ (include "windlass.apiRole" $)) | fromYaml)) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $name "step" "base") | nindent 2 }}
spec:
  podSelector: {matchLabels: {{ toJson $selector }}}
  policyTypes: [Ingress]
  ingress:
    - {ports: [{port: 5556}], from: {{ prepend .dexFrom $servers | toJson }}}
    - {ports: [{port: 5558}]{{ with .metricsFrom }}, from: {{ toJson . }}{{ end }}}
{{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "windlass.metadata" (dict "root" $ "name" $name "step" "pods") | nindent 2 }}
spec:
  {{- /* Dex keeps its keys and the logins under way in memory, so a second one could not share its work. */}}
  replicas: 1
  selector: {matchLabels: {{ toJson $selector }}}
  template:
    metadata:
      labels: {{ mergeOverwrite $labels ($pod.labels | default dict) $selector | toJson }}
      {{- with $pod.annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote $account }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := $fields }}
      {{- with get $pod $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      initContainers:
        - name: program
          image: {{ include "windlass.image" $ | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [dex, install, /program]
          resources: {{ $pod.resources | default dict | toJson }}
          securityContext: {{ include "windlass.confined" $ }}
          volumeMounts:
            - {name: program, mountPath: /program}
      containers:
        - name: dex
          image: {{ quote $dex.image }}
          command: [/program/windlass/loader, --library-path, /program/windlass, /program/windlass/windlass]
          args: [dex, run]
          env:
            {{- $env := dict "WINDLASS_NAMESPACE" (dict "fieldRef" (dict "fieldPath" "metadata.namespace")) "WINDLASS_DEX_TLS_DIR" "/tls" }}
            {{- $_ := set $env "WINDLASS_DEX_LISTEN" (print .Values.listenHost ":5556") }}
            {{- $_ := set $env "WINDLASS_DEX_METRICS_LISTEN" (print .Values.listenHost ":5558") }}
            {{- include "windlass.variables" (list $env $pod.env) | trim | nindent 12 }}
          {{- with $pod.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - {name: http, containerPort: 5556}
            - {name: metrics, containerPort: 5558}
          {{- /* There is no probe of liveness, since `windlass dex run` starts Dex again itself. */}}
          readinessProbe:
            httpGet: {path: /healthz/ready, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ $pod.resources | default dict | toJson }}
          securityContext: {{ include "windlass.confined" $ }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: program, mountPath: /program, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: dex-tls, mountPath: /tls, readOnly: true}
            {{- range $pod.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: program, emptyDir: {}}
        {{- /* Dex's configuration has the values of Secrets. */}}
        - {name: tmp, emptyDir: {medium: Memory}}
        - {name: dex-tls, secret: {secretName: argocd-dex-server-tls, optional: true}}
        {{- range $pod.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
