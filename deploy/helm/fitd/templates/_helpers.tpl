{{- define "fitd.name" -}}
{{ ternary .Release.Name (printf "%s-fitd" .Release.Name) (contains "fitd" .Release.Name) | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "fitd.secret" -}}
{{ .Values.existingSecret | default (include "fitd.name" .) }}
{{- end }}

{{/* Takes a list of the root context and a role. */}}
{{- define "fitd.labels" -}}
app.kubernetes.io/name: fitd
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "fitd.environment" -}}
{{- $blobs := .Values.blobs -}}
{{- if eq (empty $blobs.url) (empty $blobs.existingClaim) }}
{{- fail "set either blobs.url or blobs.existingClaim" }}
{{- end -}}
- {name: FITD_TOKENS_FILE, value: /secrets/tokens}
- {name: FITD_BLOBS, value: {{ $blobs.url | default "/blobs" | quote }}}
- {name: FITD_BLOB_CACHE_MB, value: {{ $blobs.cacheMegabytes | int64 | quote }}}
# Else it would start a thread for each core of the node.
- name: FITD_THREADS
  valueFrom: {resourceFieldRef: {resource: limits.cpu}}
- name: FITD_CATALOG
  valueFrom: {secretKeyRef: {name: {{ include "fitd.secret" . | quote }}, key: catalog}}
{{- if $blobs.url }}
- {name: AWS_ENDPOINT_URL, value: {{ $blobs.endpoint | quote }}}
- {name: AWS_REGION, value: {{ $blobs.region | quote }}}
- {name: FITD_S3_ADDRESSING, value: {{ $blobs.addressing | quote }}}
{{- if $blobs.roleArn }}
- {name: AWS_ROLE_ARN, value: {{ quote $blobs.roleArn }}}
- {name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /identity/token}
- {name: FITD_STS_ENDPOINT, value: {{ required "set blobs.stsEndpoint" $blobs.stsEndpoint | quote }}}
{{- else }}
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
- name: {{ . }}
  valueFrom: {secretKeyRef: {name: {{ include "fitd.secret" $ | quote }}, key: {{ . }}}}
{{- end }}
{{- end }}
{{- end }}
{{- if .Values.tlsSecret }}
- {name: FITD_TLS_CERT, value: /tls/tls.crt}
- {name: FITD_TLS_KEY, value: /tls/tls.key}
{{- end }}
{{- end }}
