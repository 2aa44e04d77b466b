#include "mcp/e2b/sandboxes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/names.h"

namespace sandboxd::e2b {
namespace {

constexpr std::size_t kMostKnown = 4096;

Result<std::vector<Sandbox>> describe(const Link& link, const DescribeRequest& request,
                                      const char* kind) {
  std::vector<Sandbox> found;
  for (Description& description : TRY(link->ask<Descriptions>({}, request)).all) {
    Sandbox sandbox{std::move(description), link};
    if (sandbox.label(label::kKind) == kind) found.push_back(std::move(sandbox));
  }
  return found;
}

// Another key's sandbox, and any other workspace, gets the answer that a made-up id gets.
Result<Sandbox> describe_one(const Link& link, const DescribeRequest& request, const char* kind) {
  auto found =
      check_name(request.workspace_id) ? describe(link, request, kind) : std::vector<Sandbox>{};
  if (found && !found->empty()) return std::move(found->front());
  if (!found && found.error().kind != ErrorKind::not_found) return fail(found.error());
  return fail(ErrorKind::not_found,
              cat("the ", kind, " '", request.workspace_id.substr(0, 64), "' was not found"),
              "it may have been killed, or have timed out");
}

}  // namespace

std::string Sandbox::label(const char* name) const {
  const auto found = options.labels.find(name);
  return found == options.labels.end() ? "" : found->second;
}

Json Sandbox::json_label(const char* name) const {
  return parse_json(label(name)).value_or(Json());
}

Result<Sandbox> Sandboxes::find(const Link& link, const std::string& id, const char* kind) {
  Sandbox sandbox = TRY(describe_one(link, {id}, kind));
  const std::scoped_lock lock(mutex_);
  if (const auto old = std::ranges::find(known_, sandbox.token, &Known::token); old != known_.end())
    known_.erase(old);
  known_.push_front({id, sandbox.token});
  if (known_.size() > kMostKnown) known_.pop_back();
  return sandbox;
}

Result<std::vector<Sandbox>> Sandboxes::list(const Link& link, const char* kind) {
  std::vector<Sandbox> all = TRY(describe(link, {}, kind));
  std::ranges::sort(all, std::greater(),
                    [](const Sandbox& one) { return std::tie(one.info.created, one.info.id); });
  return all;
}

Result<Sandbox> Sandboxes::update(const Sandbox& sandbox,
                                  const std::function<Result<>(Sandbox&)>& change) {
  const auto turn = take_turn(sandbox.id());
  Sandbox current = TRY(find(sandbox.link, sandbox.id()));
  const WorkspaceOptions before = current.options;
  TRY(change(current));
  if (current.options == before) return current;
  return describe_one(sandbox.link, {sandbox.id(), current.options}, label::kSandbox);
}

Result<Sandbox> Sandboxes::keep_running(const Sandbox& sandbox, std::int64_t seconds) {
  return update(sandbox, [&](Sandbox& current) -> Result<> {
    if (std::exchange(current.options.is_paused, false)) current.options.deadline = 0;
    current.options.deadline = std::max(current.options.deadline, deadline_after(seconds));
    return {};
  });
}

Result<> Sandboxes::remove(const Sandbox& sandbox) {
  TRY(sandbox.link->ask<Removed>({}, RemoveWorkspaceRequest{sandbox.id()}));
  const std::scoped_lock lock(mutex_);
  std::erase_if(known_, [&](const Known& one) { return one.id == sandbox.id(); });
  return {};
}

std::vector<Sandboxes::Known> Sandboxes::known() const {
  const std::scoped_lock lock(mutex_);
  return {known_.begin(), known_.end()};
}

std::unique_lock<std::mutex> Sandboxes::take_turn(const std::string& name) {
  return std::unique_lock(turns_.at(std::hash<std::string>()(name) % turns_.size()));
}

}  // namespace sandboxd::e2b
