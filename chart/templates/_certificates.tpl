{{/*
The data of TLS Secrets of one authority, as JSON by name: (list $ (dict SECRET DNS_NAMES ...)).
Stored ones are kept while all exist. The authority's key is stored nowhere, so that nothing else is ever signed by it.
*/}}
{{- define "windlass.certificates" -}}
{{- $ := first . }}
{{- $secrets := dict }}
{{- range $name, $hosts := last . }}
{{- with (lookup "v1" "Secret" $.Release.Namespace $name).data }}
{{- $_ := set $secrets $name . }}
{{- end }}
{{- end }}
{{- if ne (len $secrets) (len (last .)) }}
{{- $authority := genCA "Windlass" 3650 }}
{{- range $name, $hosts := last . }}
{{- $signed := genSignedCert (first $hosts | trunc 63) nil $hosts 3650 $authority }}
{{- $_ := set $secrets $name (dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key)) }}
{{- end }}
{{- end }}
{{- toJson $secrets }}
{{- end }}
