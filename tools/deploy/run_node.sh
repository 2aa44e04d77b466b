#!/usr/bin/env bash
# Runs one node under Kubernetes or Nomad. On SIGTERM the node drains, stops and syncs its files.
# Usage: run_node.sh SANDBOX_MCP_OPTION...
#   SANDBOX_HOME           The node's folder, on its volume
#   SANDBOX_SETTINGS       A file to install as its config.json, if any
#   SANDBOX_DRAIN_SECONDS  How long it goes on serving after SIGTERM [5]
# shellcheck disable=SC2317  # It does not see that the traps call the functions.
set -euo pipefail

mkdir -p "$SANDBOX_HOME"
# The fifth digit clears the setgid bit, which a Kubernetes volume would pass to every workspace.
chmod 00700 "$SANDBOX_HOME"
# An engine may start the next run before the last has ended, whose stop would end our daemon.
exec {lock}>"$SANDBOX_HOME/node.lock"
flock "$lock"
[[ -z ${SANDBOX_SETTINGS:-} ]] || install -m 600 "$SANDBOX_SETTINGS" "$SANDBOX_HOME/config.json"

# Any other folder would become the project, and Nomad's holds the secrets.
cd /
sandbox-mcp "$@" {lock}>&- &
server=$!

signal_server() { kill "-$1" "$server" 2>/dev/null || true; }

drain_and_stop() {
  trap '' TERM INT
  signal_server USR1
  # The peers and the proxy need a moment to learn that this node is leaving.
  sleep "${SANDBOX_DRAIN_SECONDS:-5}"
  signal_server TERM
}

trap 'signal_server USR1' USR1
trap drain_and_stop TERM INT

# A trapped signal ends a wait early. The shell keeps the status for the last one.
while kill -0 "$server" 2>/dev/null; do wait "$server" || true; done
status=0
wait "$server" || status=$?

# The engine would kill the daemon, and only a clean stop writes the workspaces to the disk.
sandbox-ctl stop {lock}>&-
exit "$status"
