# Each alert is quiet at first. Then it fires, but not for the instance b alone.
rule_files: [alerts.yml]
tests:
  - name: A restart is not an outage
    interval: 1m
    input_series:
      - series: up{job="sandboxd", instance="a"}
        values: 1 0x10
      - series: up{job="sandboxd", instance="b"}
        values: 1 1 1 1 0 0 1x5
    alert_rule_test:
      - {alertname: SandboxdNodeDown, eval_time: 2m}
      - alertname: SandboxdNodeDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: sandboxd, instance: a}
            exp_annotations:
              summary: a is down, and its workspaces with it.

  - name: All the targets vanish
    interval: 1m
    input_series:
      - series: up{job="sandboxd", instance="a"}
        values: 1 1 1 stale
    alert_rule_test:
      - {alertname: SandboxdNoNodes, eval_time: 4m}
      - alertname: SandboxdNoNodes
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: sandboxd}
            exp_annotations:
              summary: Prometheus finds no node.

  - name: A peer stays away
    interval: 1m
    input_series:
      - series: sandboxd_cluster_nodes_unreachable{job="sandboxd", instance="a"}
        values: 0 1x10
      - series: sandboxd_cluster_nodes_unreachable{job="sandboxd", instance="b"}
        values: 0x4 1 1 1 0 0
    alert_rule_test:
      - {alertname: SandboxdPeersUnreachable, eval_time: 4m}
      - alertname: SandboxdPeersUnreachable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: sandboxd, instance: a}
            exp_annotations:
              summary: a misses a peer. Bring it back, or retire it.

  - name: One node never learns of a new one
    interval: 1m
    input_series:
      - series: sandboxd_cluster_nodes{job="sandboxd", instance="a"}
        values: 3 3 4x20
      - series: sandboxd_cluster_nodes{job="sandboxd", instance="b"}
        values: 3x22
    alert_rule_test:
      - {alertname: SandboxdNodesDisagree, eval_time: 4m}
      - alertname: SandboxdNodesDisagree
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, job: sandboxd}
            exp_annotations:
              summary: The nodes know different numbers of peers.

  - name: The last node drains too
    interval: 1m
    input_series:
      - series: sandboxd_cluster_draining{job="sandboxd", instance="a"}
        values: 1x20
      - series: sandboxd_cluster_draining{job="sandboxd", instance="b"}
        values: 0x5 1x10
    alert_rule_test:
      - {alertname: SandboxdAllNodesDraining, eval_time: 5m}
      - alertname: SandboxdAllNodesDraining
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: sandboxd}
            exp_annotations:
              summary: Every node is draining, so none takes a new workspace.

  - name: Losses go on, and are not one restart's
    interval: 1m
    input_series:
      - series: sandboxd_cluster_forwards_total{job="sandboxd", instance="a", outcome="lost"}
        values: 0+1x30
      - series: sandboxd_cluster_forwards_total{job="sandboxd", instance="b", outcome="lost"}
        values: 0x15 9x15
      - series: sandboxd_cluster_forwards_total{job="sandboxd", instance="b", outcome="answered"}
        values: 0+100x30
    alert_rule_test:
      - {alertname: SandboxdForwardsLost, eval_time: 4m}
      - alertname: SandboxdForwardsLost
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, job: sandboxd, instance: a}
            exp_annotations:
              summary: a keeps losing connections to its peers.

  - name: Health checks fail
    interval: 1m
    input_series:
      - series: sandboxd_http_requests_total{job="sandboxd", instance="a", route="healthz", status="503"}
        values: 0+6x20
      - series: sandboxd_http_requests_total{job="sandboxd", instance="b", route="healthz", status="200"}
        values: 0+6x20
    alert_rule_test:
      - {alertname: SandboxdUnhealthy, eval_time: 4m}
      - alertname: SandboxdUnhealthy
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: sandboxd, instance: a}
            exp_annotations:
              summary: a cannot run a sandbox. Its log has the cause.

  - name: A tenth of the requests fail
    interval: 1m
    input_series:
      - series: sandboxd_http_requests_total{job="sandboxd", instance="a", route="mcp", status="503"}
        values: 0+10x20
      - series: sandboxd_http_requests_total{job="sandboxd", instance="a", route="mcp", status="200"}
        values: 0+90x20
      - series: sandboxd_http_requests_total{job="sandboxd", instance="b", route="mcp", status="503"}
        values: 0+1x20
      - series: sandboxd_http_requests_total{job="sandboxd", instance="b", route="mcp", status="200"}
        values: 0+99x20
      - series: sandboxd_http_requests_total{job="sandboxd", instance="b", route="e2b_control", status="501"}
        values: 0+50x20
      - series: sandboxd_http_requests_total{job="sandboxd", instance="b", route="web", status="500"}
        values: 0+50x20
    alert_rule_test:
      - {alertname: SandboxdServerErrors, eval_time: 4m}
      - alertname: SandboxdServerErrors
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, job: sandboxd, instance: a}
            exp_annotations:
              summary: a fails over 5% of its requests.

  - name: Calls keep meeting a limit
    interval: 1m
    input_series:
      - series: sandboxd_tool_errors_total{job="sandboxd", instance="a", type="ResourceLimitError"}
        values: 0+30x30
      - series: sandboxd_tool_errors_total{job="sandboxd", instance="b", type="NotFoundError"}
        values: 0+30x30
    alert_rule_test:
      - {alertname: SandboxdOutOfRoom, eval_time: 4m}
      - alertname: SandboxdOutOfRoom
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, job: sandboxd, instance: a}
            exp_annotations:
              summary: a refuses calls at a limit. Raise the quotas, or add a node.

  - name: A daemon restarts four times
    interval: 1m
    input_series:
      - series: sandboxd_daemon_uptime_seconds{job="sandboxd", instance="a"}
        values: 60 5 65 5 65 5 65 5 65
      - series: sandboxd_daemon_uptime_seconds{job="sandboxd", instance="b"}
        values: 60 5+60x8
    alert_rule_test:
      - {alertname: SandboxdDaemonRestarting, eval_time: 4m}
      - alertname: SandboxdDaemonRestarting
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: sandboxd, instance: a}
            exp_annotations:
              summary: The daemon of a keeps restarting.
