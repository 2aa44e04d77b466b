apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "sandboxd.labels" . | nindent 4 }}
spec:
  selector: {{- include "sandboxd.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
    {{- if .Values.webUrl }}
    - {name: web, port: 8081, targetPort: web}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-peers
  labels: {{- include "sandboxd.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A pod that starts or drains still owns its workspaces, so its peers must find it.
  publishNotReadyAddresses: true
  selector: {{- include "sandboxd.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
