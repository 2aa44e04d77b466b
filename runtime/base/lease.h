#pragma once

#include <memory>
#include <utility>

namespace sandboxd {

// Says that something is in use. The use lasts until the last copy of the lease is destroyed.
// Releasing one takes no lock, so any thread may do it at any time.
class Lease {
  struct Token {};

 public:
  // Tells whether a lease is still held, without prolonging it.
  class Observer {
   public:
    Observer() = default;
    explicit Observer(const Lease& lease) : token_(lease.token_) {}

    [[nodiscard]] bool is_held() const { return !token_.expired(); }
    // A copy of the lease, or an empty one if it has ended.
    [[nodiscard]] Lease share() const { return Lease(token_.lock()); }

   private:
    std::weak_ptr<const Token> token_;
  };

  // An empty lease holds nothing.
  Lease() = default;
  [[nodiscard]] static Lease create() { return Lease(std::make_shared<const Token>()); }

  explicit operator bool() const { return token_ != nullptr; }
  bool operator==(const Lease&) const = default;

 private:
  explicit Lease(std::shared_ptr<const Token> token) : token_(std::move(token)) {}

  std::shared_ptr<const Token> token_;
};

}  // namespace sandboxd
