{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "ccw.name" . }}
  labels: {{- include "ccw.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "ccw.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty `from` would let everyone in. */}}
  {{- with .Values.networkPolicy.from }}
  ingress:
    - from: {{- toYaml . | nindent 8 }}
      ports:
        - port: http
  {{- end }}
  egress: {{- toYaml .Values.networkPolicy.egress | nindent 4 }}
{{- end }}
