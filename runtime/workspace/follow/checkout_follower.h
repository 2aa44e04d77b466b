#pragma once

#include <functional>
#include <memory>

#include "sandbox/layer_template.h"
#include "workspace/layers/baseline.h"
#include "workspace/protocol/messages.h"

namespace sandboxd {

// Gives a live workspace the host's checkout before each command, until it holds work of its own:
// see layers/checkout.h. The workspace's operation lock covers it.
class CheckoutFollower {
 public:
  CheckoutFollower(const WorkspaceFolder& folder, const Identity& identity)
      : folder_(folder), identity_(identity) {}

  // What is to be done while nothing in the workspace runs.
  struct Step {
    std::optional<CheckoutPlace> main;
    // The host's checkout, or null if it has none.
    std::shared_ptr<const LayerTemplate> current;
    std::vector<CheckoutPlace> nested;

    [[nodiscard]] bool empty() const { return !main && nested.empty(); }
  };
  // After a command there is no `current`, and only nested repositories are settled.
  [[nodiscard]] Step next_step(const WorkspaceRecord& record, const Baseline& baseline,
                               const Baseline::Scan& found,
                               const std::optional<std::shared_ptr<const LayerTemplate>>& current);
  using AskWorker = std::function<Result<CheckoutOwnership>(CheckoutParams)>;
  // Returns whether the workspace has just fallen behind the host's commits.
  Result<bool> take(const Step& step, const AskWorker& ask_worker);

  // For when the workspace's files have been replaced.
  void forget() { settled_.reset(); }

 private:
  // The host's checkout and the workspace's own files of it, when they were last compared.
  struct Settled {
    std::shared_ptr<const LayerTemplate> current;
    CheckoutOwnership kept;
    std::string version;
  };

  [[nodiscard]] Folder upper_of(const CheckoutPlace& place) const;
  [[nodiscard]] std::string own_version(const CheckoutPlace& place, bool with_index) const;
  // It changes with each `git gc`.
  [[nodiscard]] std::string version_of_objects(const CheckoutPlace& place) const;
  [[nodiscard]] std::vector<CheckoutPlace> unsettled_nested(const WorkspaceRecord& record,
                                                            const Baseline& baseline,
                                                            const Baseline::Scan& found) const;

  const WorkspaceFolder& folder_;
  const Identity& identity_;
  std::optional<Settled> settled_;
  std::string nested_version_;
};

}  // namespace sandboxd
