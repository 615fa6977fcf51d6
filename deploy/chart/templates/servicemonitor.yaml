{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "ccw.name" . }}
  labels: {{- merge (include "ccw.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  # The job is `ccw` whatever the release is called, and the alert rules rely on that.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "ccw.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.secrets.tls }}
      scheme: https
      {{- if .Values.serviceMonitor.tlsConfig }}
      tlsConfig: {{- toYaml .Values.serviceMonitor.tlsConfig | nindent 8 }}
      {{- else }}
      tlsConfig:
        # Prometheus reaches a pod by its address, which no certificate names.
        serverName: {{ include "ccw.name" . | trimAll "\"" }}.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ quote .Values.secrets.tls }}, key: ca.crt}
      {{- end }}
      {{- end }}
      # The dashboard and the alerts name an agent by `instance`, which would be an address that changes.
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
{{- end }}
