// Messages between sandbox-ctl and sandbox-pull. All that the worker sends is untrusted.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "ipc/common_messages.h"
#include "oci/manifest.h"
#include "registry/docker_config.h"

namespace sandboxd {

// The first request. The reply is ResolvedImage.
struct PullSetup {
  ImageReference reference;
  RegistryLogin login;
  // Where the login was looked for, to name in errors.
  std::string login_file;
  // A token server on another host than the registry's, which may have the login too.
  std::string login_host;
  bool plain_http = false;
  // In PEM.
  std::string authorities;
  // The id that a worker of root's takes.
  std::optional<std::uint32_t> run_as;
  RECORD(PullSetup, reference, login, login_file, login_host, plain_http, authorities, run_as)
};

// The image for this machine.
struct ResolvedImage {
  std::string manifest;
  std::string config;
  std::vector<BlobId> layers;
  RECORD(ResolvedImage, manifest, config, layers)
};

// A BlobId comes with an empty file, which the worker fills. The reply is Done.
using PullRequest = std::variant<PullSetup, BlobId>;
using PullReply = std::variant<Error, Notice, Done, ResolvedImage>;

}  // namespace sandboxd
