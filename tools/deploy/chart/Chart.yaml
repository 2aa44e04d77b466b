apiVersion: v2
name: sandboxd
description: Sandboxes for AI agents, over MCP and E2B's API, on several nodes behind one address
type: application
version: 0.1.0
# Before 1.33, user namespaces and procMount are off by default, and the fields are dropped.
kubeVersion: ">=1.33.0-0"
