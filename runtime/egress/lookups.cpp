// The Gateway's methods for names: answering lookups, and asking a person about unlisted hosts.

#include <algorithm>

#include "egress/gateway.h"
#include "egress/setup/addresses.h"
#include "policy/address.h"

namespace sandboxd {

void Gateway::take_lookup(const Lookup& lookup) {
  const auto name = normalize_host(lookup.name);
  if (!name || Address::parse(*name)) return respond(lookup, std::nullopt);
  if (policy_->allows(*name, std::nullopt)) return respond(lookup, address_of(*name));
  // A resolver asks for both families, and that is one attempt. It must not hear from the other
  // query that the name does not exist.
  const bool may_ask = policy_->may_ask_about(*name);
  if (!lookup.wants_address)
    return respond(lookup, may_ask ? std::optional(kFirstNameAddress) : std::nullopt);
  if (!may_ask) {
    deny(*name, std::nullopt);
    return respond(lookup, std::nullopt);
  }
  const Result<bool> is_new = questions_.hold(*name, lookup, policy_->ask_timeout);
  if (!is_new) {
    log_.deny(*name, std::nullopt, after_question(*name, is_new.error().message));
    return respond(lookup, std::nullopt);
  }
  if (*is_new) context_.listener.on_question(*name);
  if (const auto surplus = questions_.take_surplus()) respond(*surplus, std::nullopt);
}

void Gateway::settle_questions() {
  for (const auto& [host, lookups, why_not] : questions_.take_settled(*policy_)) {
    if (!why_not.empty()) log_.deny(host, std::nullopt, after_question(host, why_not));
    for (const Lookup& lookup : lookups)
      respond(lookup, why_not.empty() ? address_of(host) : std::nullopt);
    context_.listener.on_answer(host, why_not.empty());
  }
}

std::string Gateway::after_question(const std::string& host, std::string_view why_not) {
  return cat(why_not, "; allow it with --allow-host ", host, ", or with sandbox-ctl allow");
}

void Gateway::respond(const Lookup& lookup, std::optional<std::uint32_t> address) {
  if (worker_) best_effort(tell_worker(LookedUp{lookup.id, address}));
}

std::optional<std::uint32_t> Gateway::address_of(const std::string& name) {
  if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
  if (names_.size() == kMostNames) {
    log_.note(cat("lookups fail, since a sandbox can use ", kMostNames, " different names"));
    return std::nullopt;
  }
  names_.push_back(name);
  return addresses_[name] = kFirstNameAddress + static_cast<std::uint32_t>(names_.size() - 1);
}

std::string Gateway::host_at(std::uint32_t address) const {
  const std::uint32_t index = address - kFirstNameAddress;
  return index < names_.size() ? names_[index] : Address::from_v4(address).text();
}

std::vector<std::string> Gateway::allowed_by_person() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> hosts;
  std::ranges::transform(answered_, std::back_inserter(hosts), &HostRule::text);
  return hosts;
}

Result<> Gateway::answer(const HostRule& host, bool allows) {
  const NetworkPolicy wanted{.allow = {host}};
  for (const std::uint16_t port : allows ? wanted.allowed_ports() : std::vector<std::uint16_t>{}) {
    if (rules()->denies_by_name(host.pattern, port))
      return fail(ErrorKind::security, cat("a rule of network.deny matches ", host.text()),
                  "remove that rule from the policy");
    TRY(listen_for_egress(port));
  }
  if (!allows) questions_.refuse(host.pattern);
  std::unique_lock lock(mutex_);
  std::erase_if(answered_, [&](const HostRule& rule) { return takes_back(host, allows, rule); });
  if (allows) answered_.push_back(host);
  is_newly_widened_ = true;
  // The answer holds once this returns.
  await_turn(lock);
  lock.unlock();
  if (allows ||
      !rules()->allows(host.pattern, host.port == 0 ? std::nullopt : std::optional(host.port)))
    return {};
  return fail(ErrorKind::conflict, cat(host.text(), " stays open, since another rule allows it"),
              "end the command, and run it without that rule");
}

}  // namespace sandboxd
