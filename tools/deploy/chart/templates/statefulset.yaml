{{- range until (int .Values.replicas) }}
{{- $pod := printf "%s-%d" $.Release.Name . }}
{{- if has $pod $.Values.retired }}
{{- fail (printf "%s is retired, but replicas still includes it" $pod) }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "sandboxd.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ .Release.Name }}-peers
  # No node waits for another to start. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "sandboxd.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sandboxd.labels" . | nindent 8 }}
      annotations:
        # A node reads these once, so a change must restart it. It rereads the keys.
        checksum/startup: {{ list .Values.settings .Values.clusterSecret | toJson | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      # Kubernetes allows an unmasked /proc only in a user namespace.
      hostUsers: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      # After draining, the node stops within 7 s, and then writes the workspaces to the disk.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 60 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would change the mode of every workspace's files.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: Localhost
          localhostProfile: {{ .Values.seccompProfile | quote }}
        # The runtimes' default profile forbids mounts.
        appArmorProfile:
          type: Unconfined
      containers:
        - name: node
          image: {{ .Values.image | quote }}
          args:
            - --http=0.0.0.0:8080
            - --behind-tls-proxy
            - --public-url={{ .Values.publicUrl }}
            {{- with .Values.webUrl }}
            - --web-port=8081
            - --web-url={{ . }}
            {{- end }}
            - --node=$(POD_NAME)
            - --peers=dns:{{ .Release.Name }}-peers.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}:8080
            - --cluster-secret=/run/secrets/sandboxd/cluster-secret
            - --keys=/run/secrets/sandboxd/keys.json
            {{- range .Values.retired }}
            - --retired={{ . }}
            {{- end }}
            {{- if .Values.e2b }}
            - --e2b
            {{- end }}
            {{- range .Values.options }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: SANDBOX_SETTINGS, value: /run/settings/config.json}
            # The image's entry point drains the node on SIGTERM.
            - {name: SANDBOX_DRAIN_SECONDS, value: {{ quote .Values.drainSeconds }}}
          ports:
            - {name: http, containerPort: 8080}
            {{- if .Values.webUrl }}
            - {name: web, containerPort: 8081}
            {{- end }}
          securityContext:
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            # The kernel gives a sandbox its own /proc only if none of this one is hidden.
            procMount: Unmasked
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # A restart ends every command on the node, so a busy one gets two minutes.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 12
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/sandboxd}
            # Not under /etc, which sandboxes can read.
            - {name: secrets, mountPath: /run/secrets/sandboxd, readOnly: true}
            - {name: settings, mountPath: /run/settings, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret:
            secretName: {{ .Values.existingSecret | default .Release.Name }}
            defaultMode: 0440
        - name: settings
          configMap: {name: {{ .Release.Name }}}
        - name: tmp
          emptyDir: {}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sandboxd.selector" . | nindent 14 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . }}
        {{- end }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.volume.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.volume.size }}
