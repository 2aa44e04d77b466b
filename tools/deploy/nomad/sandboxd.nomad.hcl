# One node on each client that has client.hcl. It takes the client's name, and keeps its files on
# the client's disk, so the two stay together. Run it from tools/deploy, which has run_node.sh.
#
# The Nomad variable nomad/jobs/sandboxd has the items `keys` and `cluster_secret`. It may also have
# `draining` and `retired`, which are names with commas between them.

variable "public_url" {
  description = "Where clients reach the TLS proxy"
  type        = string
}

variable "web_url" {
  description = "Where browsers reach web apps, such as https://*.apps.example.org"
  type        = string
}

variable "options" {
  description = "More options of sandbox-mcp"
  type        = list(string)
  default     = ["--e2b"]
}

variable "settings" {
  description = "Each node's config.json"
  type        = string
  default     = "{}"
}

variable "release" {
  description = "Any text. A change restarts the nodes, one at a time"
  type        = string
  default     = "1"
}

variable "programs" {
  description = "The folder that has sandbox-mcp"
  type        = string
  default     = "/usr/bin"
}

variable "user" {
  description = "The node's account. Leave it empty if Nomad runs under that account itself"
  type        = string
  default     = "sandboxd"
}

variable "uid" {
  description = "That account's id"
  type        = number
  default     = 10001
}

variable "cpu_mhz" {
  type    = number
  default = 4000
}

variable "memory_mb" {
  description = "For the node and all its sandboxes"
  type        = number
  default     = 16384
}

job "sandboxd" {
  type = "system"

  constraint {
    attribute = "${meta.sandboxd}"
    value     = "true"
  }

  update {
    max_parallel     = 1
    min_healthy_time = "10s"
    stagger          = "30s"
  }

  group "node" {
    # A node that is cut off keeps its commands running, and no other has its files.
    disconnect {
      lost_after = "720h"
      replace    = false
      reconcile  = "keep_original"
    }

    restart {
      mode     = "delay"
      delay    = "2s"
      attempts = 10
      interval = "1m"
    }

    network {
      port "http" {
        static = 8080
      }
      port "web" {
        static = 8081
      }
    }

    service {
      name     = "sandboxd"
      provider = "nomad"
      port     = "http"
      tags     = ["${node.unique.name}"]

      check {
        type     = "http"
        path     = "/healthz"
        interval = "2s"
        timeout  = "5s"
      }
    }

    task "node" {
      driver = "raw_exec"
      user   = var.user
      # Time to drain, to stop and to write the workspaces to the disk. Clients allow 30 s at most.
      kill_timeout = "30s"
      kill_signal  = "SIGTERM"

      config {
        command = "/bin/bash"
        args = concat([
          "${NOMAD_TASK_DIR}/run_node.sh",
          "--http", "${NOMAD_ADDR_http}",
          "--behind-tls-proxy", "--public-url", var.public_url,
          "--web-port", "${NOMAD_PORT_web}", "--web-url", var.web_url,
          "--node", "${node.unique.name}",
          "--peers", "${NOMAD_TASK_DIR}/peers",
          "--cluster-secret", "${NOMAD_SECRETS_DIR}/cluster-secret",
          "--keys", "${NOMAD_SECRETS_DIR}/keys.json",
        ], var.options)
      }

      env {
        PATH             = "${var.programs}:/usr/local/bin:/usr/bin:/bin"
        HOME             = "/home/sandboxd"
        LANG             = "C.UTF-8"
        SANDBOX_HOME     = "/var/lib/sandboxd/node"
        SANDBOX_SETTINGS = "${NOMAD_TASK_DIR}/config.json"
        RELEASE          = var.release
        # Nomad takes a stopping node off the list of peers at once, so a long drain gains nothing.
        SANDBOX_DRAIN_SECONDS = "2"
      }

      resources {
        cpu    = var.cpu_mhz
        memory = var.memory_mb
      }

      template {
        destination = "local/run_node.sh"
        data        = file("run_node.sh")
      }

      template {
        destination = "local/config.json"
        data        = var.settings
      }

      # The node rereads the peers and the keys, so a change needs no restart. A client can be
      # registered twice for a moment, while one allocation takes another's place.
      template {
        destination = "local/peers"
        change_mode = "noop"
        data        = <<-END
          {{- $draining := "" }}{{ $retired := "" }}
          {{- with nomadVar "nomad/jobs/sandboxd" }}{{ range .Tuples }}
            {{- if eq .K "draining" }}{{ $draining = .V }}{{ end }}
            {{- if eq .K "retired" }}{{ $retired = .V }}{{ end }}
          {{- end }}{{ end }}
          {{- range $retired | split "," }}{{ scratch.Set . true }}
          {{ . }} retired
          {{- end }}
          {{- range nomadService "sandboxd" }}{{ $name := index .Tags 0 }}
          {{- if not (scratch.Key $name) }}{{ scratch.Set $name true }}
          {{ $name }} http://{{ .Address }}:{{ .Port }}{{ if $draining | split "," | contains $name }} draining{{ end }}
          {{- end }}{{ end }}
        END
      }

      template {
        destination = "secrets/keys.json"
        change_mode = "noop"
        perms       = "0600"
        uid         = var.uid
        data        = "{{ with nomadVar \"nomad/jobs/sandboxd\" }}{{ .keys }}{{ end }}"
      }

      template {
        destination = "secrets/cluster-secret"
        perms       = "0600"
        uid         = var.uid
        data        = "{{ with nomadVar \"nomad/jobs/sandboxd\" }}{{ .cluster_secret }}{{ end }}"
      }
    }
  }
}
