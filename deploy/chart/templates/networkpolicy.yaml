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
  {{- $egress := .Values.networkPolicy.egress }}
  {{- if .Values.networkPolicy.eksPodIdentity }}
  {{- $agent := list (dict "ipBlock" (dict "cidr" "169.254.170.23/32")) (dict "ipBlock" (dict "cidr" "fd00:ec2::23/128")) }}
  {{- $egress = append $egress (dict "to" $agent "ports" (list (dict "port" 80 "protocol" "TCP"))) }}
  {{- end }}
  egress: {{- toYaml $egress | nindent 4 }}
{{- end }}
