#pragma once

#include <functional>

#include "daemon/checkout_copies.h"
#include "workspace/baseline.h"
#include "workspace/orders.h"

namespace sandboxd {

// Gives a live workspace the host's checkout before each command, until it holds work of its own:
// see workspace/checkout.h. Its workspace's lock covers it.
class CheckoutFollower {
 public:
  CheckoutFollower(Host& host, const WorkspaceFolder& folder) : host_(host), folder_(folder) {}

  // What is to be done while nothing in the workspace runs.
  struct Step {
    std::optional<CheckoutPlace> main;
    // The host's. Null if it has none.
    std::shared_ptr<const CheckoutCopy> current;
    std::vector<CheckoutPlace> nested;

    [[nodiscard]] bool empty() const { return !main && nested.empty(); }
  };
  // After a command there is no `current`, and only nested repositories are settled.
  [[nodiscard]] Step next_step(const WorkspaceRecord& record, const Baseline& baseline,
                               const std::optional<std::shared_ptr<const CheckoutCopy>>& current);
  using AskWorker = std::function<Result<CheckoutKept>(CheckoutOrder)>;
  // Gives whether the workspace has just fallen behind the host's commits.
  Result<bool> take(const Step& step, const AskWorker& ask_worker);

  // Its files were replaced.
  void forget() { settled_.reset(); }

 private:
  // The host's checkout and the workspace's own files of it, when they were last compared.
  struct Settled {
    std::shared_ptr<const CheckoutCopy> current;
    CheckoutKept kept;
    std::string version;
  };

  [[nodiscard]] Folder upper_of(const CheckoutPlace& place) const;
  [[nodiscard]] std::string own_version(const CheckoutPlace& place, bool with_index) const;
  [[nodiscard]] std::vector<CheckoutPlace> unsettled_nested(const WorkspaceRecord& record,
                                                            const Baseline& baseline) const;

  Host& host_;
  const WorkspaceFolder& folder_;
  std::optional<Settled> settled_;
  std::string nested_version_;
};

}  // namespace sandboxd
