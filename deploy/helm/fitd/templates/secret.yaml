{{- if not .Values.existingSecret }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "fitd.name" . }}
stringData:
  {{- with .Values.secret }}
  catalog: {{ required "set secret.catalog, or existingSecret" .catalog | quote }}
  tokens: {{ required "set secret.tokens, or existingSecret" .tokens | quote }}
  {{- if and $.Values.blobs.url (not $.Values.blobs.roleArn) }}
  AWS_ACCESS_KEY_ID: {{ required "set secret.accessKeyId" .accessKeyId | quote }}
  AWS_SECRET_ACCESS_KEY: {{ required "set secret.secretAccessKey" .secretAccessKey | quote }}
  {{- end }}
  {{- end }}
{{- end }}
