# Add this to the configuration of each Nomad client that is to be a node.

# Not under /opt or /etc: sandboxes can read those, and the job's secrets are kept here.
data_dir = "/var/lib/nomad"

client {
  enabled = true

  meta {
    sandboxd = "true"
  }

  template {
    # By default, a revoked key could wait for minutes before it is written out.
    wait {
      min = "500ms"
      max = "2s"
    }

    # A client that cannot reach the servers must not give up and end its node.
    nomad_retry {
      attempts    = 0
      max_backoff = "5s"
    }
  }
}

# A node makes namespaces and mounts of its own, which Nomad's other drivers forbid.
plugin "raw_exec" {
  config {
    enabled = true
  }
}
