apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "sandboxd.labels" . | nindent 4 }}
data:
  config.json: {{ .Values.settings | default dict | toJson | quote }}
