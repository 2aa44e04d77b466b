apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "sandboxd.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # A pod that cannot run a sandbox must not hold up the repair of its machine.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "sandboxd.selector" . | nindent 6 }}
