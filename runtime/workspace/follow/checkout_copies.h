#pragma once

#include <list>

#include "sandbox/layer_template.h"
#include "sandbox/scratch.h"
#include "view/view.h"
#include "workspace/worker_launcher.h"

namespace sandboxd {

// Where the checkout of the project's own repository is.
[[nodiscard]] CheckoutPlace checkout_place(const std::optional<Repository>& repository);

// Copies of the host's checkouts, each as it was at one moment. Safe from any thread.
class CheckoutCopies {
 public:
  CheckoutCopies(Scratch& scratch, const WorkerLauncher& workers)
      : scratch_(scratch), workers_(workers) {}

  // Gives the same copy until the host's checkout changes, or null if the project needs none. If
  // the project is a repository's subfolder, the copy's index makes git skip the files outside it.
  Result<std::shared_ptr<const LayerTemplate>> get(const ProjectView& project);

 private:
  // It updates `version`, since the checkout may change before it is copied.
  Result<std::shared_ptr<const LayerTemplate>> make_copy(const ProjectView& project,
                                                         const Folder& top, std::string& version);
  std::shared_ptr<const LayerTemplate> find(const std::string& key) const;

  Scratch& scratch_;
  const WorkerLauncher& workers_;
  std::mutex mutex_;
  // By the project and the checkout's version. The newest is first.
  std::list<std::pair<std::string, std::shared_ptr<const LayerTemplate>>> copies_;
};

}  // namespace sandboxd
