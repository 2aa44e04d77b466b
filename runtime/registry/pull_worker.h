#pragma once

#include <functional>

#include "base/fd.h"
#include "registry/messages.h"

namespace sandboxd {

// A running sandbox-pull, which does all the talking to a registry. It ends with this object.
class PullWorker {
 public:
  using OnNotice = std::function<void(const std::string&)>;

  explicit PullWorker(OnNotice on_notice) : on_notice_(std::move(on_notice)) {}
  PullWorker(const PullWorker&) = delete;
  PullWorker& operator=(const PullWorker&) = delete;
  ~PullWorker();

  // Starts the worker from the bytes of its program, and finds the image.
  Result<ResolvedImage> start(std::string_view program, const PullSetup& setup);
  // Fills an empty file with the blob, and checks it against its digest.
  Result<> fetch(const BlobId& blob, const Fd& file);

 private:
  Result<PullReply> ask(const PullRequest& request, std::span<const int> descriptors);

  OnNotice on_notice_;
  Fd control_;
  pid_t pid_ = 0;
};

}  // namespace sandboxd
