{{- range $role := list "serve" "work" }}
{{- $own := get $.Values $role }}
{{- $labels := include "fitd.labels" (list $ $role) }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty $.Values.tlsSecret) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fitd.name" $ }}-{{ $role }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        # A changed secret replaces the pods.
        checksum/secret: {{ $.Values.secret | toJson | sha256sum }}
        {{- with $own.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- with $.Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      # They would set variables that start with FITD_.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: fitd
          image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [--role, {{ $role }}]
          env:
            {{- include "fitd.environment" $ | nindent 12 }}
            {{- range $name, $value := $own.env }}
            - {name: {{ $name | quote }}, value: {{ $value | quote }}}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8051}
          # Neither depends on the database or the storage: loaded models answer without them.
          startupProbe:
            httpGet: {path: /v2/health/ready, port: http, scheme: {{ $scheme }}}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- if eq $role "serve" }}
          # Calls keep coming until every node has heard that the pod is leaving.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- end }}
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            {{- if $.Values.blobs.existingClaim }}
            - {name: blobs, mountPath: /blobs}
            {{- end }}
            {{- if $.Values.blobs.roleArn }}
            - {name: identity, mountPath: /identity, readOnly: true}
            {{- end }}
            {{- if $.Values.tlsSecret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        - name: data
          emptyDir: {sizeLimit: {{ $own.disk | quote }}}
        - name: secrets
          secret:
            secretName: {{ include "fitd.secret" $ | quote }}
            items: [{key: tokens, path: tokens}]
        {{- with $.Values.blobs.existingClaim }}
        - name: blobs
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
        {{- if $.Values.blobs.roleArn }}
        - name: identity
          projected:
            sources: [serviceAccountToken: {path: token, audience: sts.amazonaws.com}]
        {{- end }}
        {{- with $.Values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
{{- end }}
