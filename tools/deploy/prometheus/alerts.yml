# For a scrape job called sandboxd, with one target for each node.
groups:
  - name: sandboxd
    rules:
      - alert: SandboxdNodeDown
        expr: up{job="sandboxd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is down, and its workspaces with it."

      # With service discovery, a node that is gone has no series at all.
      - alert: SandboxdNoNodes
        expr: absent(up{job="sandboxd"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus finds no node."

      - alert: SandboxdPeersUnreachable
        expr: sandboxd_cluster_nodes_unreachable > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} misses a peer. Bring it back, or retire it."

      - alert: SandboxdNodesDisagree
        expr: max by (job) (sandboxd_cluster_nodes) != min by (job) (sandboxd_cluster_nodes)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The nodes know different numbers of peers."

      - alert: SandboxdAllNodesDraining
        expr: min by (job) (sandboxd_cluster_draining) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Every node is draining, so none takes a new workspace."

      # Each of these left a client unsure whether its command ran.
      - alert: SandboxdForwardsLost
        expr: >-
          sum by (job, instance) (increase(sandboxd_cluster_forwards_total{outcome="lost"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing connections to its peers."

      - alert: SandboxdUnhealthy
        expr: >-
          sum by (job, instance) (rate(sandboxd_http_requests_total{route="healthz", status="503"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot run a sandbox. Its log has the cause."

      # 501 is the answer to a call of E2B's that is not served. A web app's errors are its own.
      - alert: SandboxdServerErrors
        expr: >-
          sum by (job, instance) (rate(sandboxd_http_requests_total{route!~"healthz|web", status=~"5..", status!="501"}[5m]))
          / sum by (job, instance) (rate(sandboxd_http_requests_total{route!~"healthz|web"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails over 5% of its requests."

      - alert: SandboxdOutOfRoom
        expr: >-
          sum by (job, instance) (rate(sandboxd_tool_errors_total{type="ResourceLimitError"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses calls at a limit. Raise the quotas, or add a node."

      - alert: SandboxdDaemonRestarting
        expr: resets(sandboxd_daemon_uptime_seconds[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The daemon of {{ $labels.instance }} keeps restarting."
