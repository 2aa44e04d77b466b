{{- define "sandboxd.selector" -}}
app.kubernetes.io/name: sandboxd
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "sandboxd.labels" -}}
{{ include "sandboxd.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
