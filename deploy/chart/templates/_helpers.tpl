{{/* A StatefulSet's name has room for 52 characters, since a hash is added to it in a label. */}}
{{- define "ccw.name" -}}
{{ .Release.Name | trunc 52 | trimSuffix "-" | quote }}
{{- end }}

{{- define "ccw.selector" -}}
app.kubernetes.io/name: ccw
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ccw.labels" -}}
{{ include "ccw.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
