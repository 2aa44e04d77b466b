{{- if .Values.existingSecret }}
{{- if or .Values.keys .Values.clusterSecret }}
{{- fail "give either existingSecret, or keys and clusterSecret" }}
{{- end }}
{{- else }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "sandboxd.labels" . | nindent 4 }}
data:
  keys.json: {{ required "give keys with --set-file, or existingSecret" .Values.keys | b64enc }}
  cluster-secret: {{ required "give clusterSecret with --set-file, or existingSecret" .Values.clusterSecret | b64enc }}
{{- end }}
