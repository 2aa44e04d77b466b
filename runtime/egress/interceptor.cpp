#include "egress/interceptor.h"

#include <unistd.h>

#include <array>

#include "base/files.h"
#include "egress/worker_start.h"
#include "ipc/gateway_messages.h"

namespace sandboxd {

Result<> Interceptor::prepare(const NetworkPolicy& rules) {
  const std::scoped_lock lock(mutex_);
  return in_context(add_authority(rules), "cannot make the sandbox's certificate authority");
}

// An authority's names are fixed, so the hosts that a later command brings get another.
Result<> Interceptor::add_authority(const NetworkPolicy& rules) {
  constexpr std::chrono::seconds kTimeToStart{30};
  std::set<std::string> patterns;
  for (const HostRule& host : rules.intercepted_hosts()) {
    if (!covered_.contains(host.pattern)) patterns.insert(host.pattern);
  }
  if (patterns.empty()) return {};
  if (!worker_) worker_ = std::make_shared<InitProcess>(TRY(start_tls_worker(identity_)));
  Pipe pipe = TRY(make_pipe());
  TRY(send<GatewayRequest>(worker_->control(), MakeAuthority{{patterns.begin(), patterns.end()}},
                           std::array{pipe.writer.get()}));
  pipe.writer.reset();
  std::string certificate;
  for (const Clock::time_point deadline = Clock::now() + kTimeToStart;;) {
    std::array<char, 16 * kKiB> piece{};
    if (!wait_readable(pipe.reader.get(), deadline) || certificate.size() > kMiB)
      return fail(ErrorKind::timeout, "sandbox-tls does not answer");
    const ssize_t count = read(pipe.reader.get(), piece.data(), piece.size());
    if (count <= 0) break;
    certificate.append(piece.data(), static_cast<std::size_t>(count));
  }
  if (!certificate.starts_with("-----BEGIN "))
    return fail(ErrorKind::execution,
                certificate.empty() ? "sandbox-tls has failed" : certificate.substr(0, 200));
  TRY(trust_.add(certificate));
  covered_.merge(patterns);
  return {};
}

Result<> Interceptor::intercept(const NetworkPolicy& rules, Interception terms, const Fd& client,
                                const Fd& server) {
  const std::scoped_lock lock(mutex_);
  TRY(add_authority(rules));
  return send<GatewayRequest>(worker_->control(), Intercept{std::move(terms), rules.authorities},
                              std::array{client.get(), server.get()});
}

std::shared_ptr<const InitProcess> Interceptor::worker() const {
  const std::scoped_lock lock(mutex_);
  return worker_;
}

void Interceptor::drop_worker() {
  const std::scoped_lock lock(mutex_);
  worker_.reset();
  covered_.clear();
}

}  // namespace sandboxd
