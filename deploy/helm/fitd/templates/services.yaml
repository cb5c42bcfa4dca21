# The first balances connections, which suits HTTP. A gRPC client keeps one connection, so the second
# gives it the address of every replica, and it balances each call itself.
{{- range $suffix := list "" "-grpc" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fitd.name" $ }}{{ $suffix }}
spec:
  {{- if $suffix }}
  clusterIP: None
  {{- end }}
  selector: {{- include "fitd.labels" (list $ "serve") | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8051, targetPort: http}
{{- end }}
