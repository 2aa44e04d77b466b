# Required: the image of `tools/dev image`, with its tag or digest.
image: ""
imagePullSecrets: []

# Required: where clients reach your TLS proxy, such as https://sandbox.example.org.
publicUrl: ""
# Where browsers reach web apps, such as https://*.apps.example.org. Without it, none is served.
webUrl: ""

# Give both with --set-file, or name a Secret that has the items keys.json and cluster-secret.
keys: ""
clusterSecret: ""
existingSecret: ""

replicas: 3
# Pods that are gone for good. The other nodes count any other absent pod as missing.
retired: []

e2b: true
# More options of sandbox-mcp, such as ["--memory", "1G", "--allow-packages"].
options: []
# Each node's config.json. Keep max_total_disk below the volume's size.
settings:
  max_total_disk: 50G

# How long a pod goes on serving after it is told to stop.
drainSeconds: 10

# A local file system that can hold an overlay's upper layer, such as ext4 or XFS, and not NFS.
volume:
  size: 60Gi
  storageClass: ""

# For the node and all its sandboxes.
resources:
  requests:
    cpu: "2"
    memory: 16Gi
  limits:
    memory: 16Gi

# Where each machine has tools/deploy/seccomp.json, under the kubelet's seccomp folder.
seccompProfile: sandboxd.json

clusterDomain: cluster.local
podAnnotations: {}
nodeSelector: {}
tolerations: []
