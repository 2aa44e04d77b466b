#include <unistd.h>

#include "client/workspace_json.h"
#include "mcp/tools/approval.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kListBudget = 10 * kKiB;
constexpr std::size_t kPatchBudget = 16 * kKiB;
constexpr std::size_t kMostInQuestion = 40;

Result<ChangesRequest> request_of(DaemonLink& link, const Call& call) {
  ChangesRequest request{.workspace_id = TRY(link.workspace_of(call)),
                         .patch = call.arguments.value("patch", false)};
  for (const Json& path : call.arguments.value("paths", Json::array()))
    request.paths.push_back(path_from_text(path.get<std::string>()));
  return request;
}

Result<> add_patch(Json& data, const Fd& file, std::uint64_t offset) {
  std::string patch(kPatchBudget + 1, '\0');
  const ssize_t count = pread(file.get(), patch.data(), patch.size(), static_cast<off_t>(offset));
  TRY(check(count, "read the patch"));
  patch.resize(static_cast<std::size_t>(count));
  if (patch.size() > kPatchBudget) {
    patch.resize(std::min(patch.rfind('\n'), kPatchBudget - 1) + 1);
    data["next_patch_offset"] = offset + patch.size();
  }
  data["patch"] = to_valid_utf8(patch);
  return {};
}

// A long patch that a client is reading. Its later pages come from the same patch, so they fit
// together and cost no new review.
class PatchInPages {
 public:
  struct Reading {
    ChangesRequest request;
    Json listing;
    Fd patch;
    std::uint64_t next_offset = 0;
    Clock::time_point expiry = Clock::now() + std::chrono::minutes(1);
  };

  std::optional<Reading> take(const ChangesRequest& request, std::uint64_t offset) {
    const std::scoped_lock lock(mutex_);
    std::optional<Reading> last = std::exchange(last_, std::nullopt);
    if (last && last->request == request && last->next_offset == offset &&
        Clock::now() < last->expiry)
      return last;
    return std::nullopt;
  }

  void keep(Reading reading) {
    const std::scoped_lock lock(mutex_);
    last_ = std::move(reading);
  }

 private:
  std::mutex mutex_;
  std::optional<Reading> last_;
};

Result<ToolResult> get_changes(DaemonLink& link, const Call& call, PatchInPages& pages) {
  const ChangesRequest request = TRY(request_of(link, call));
  const auto offset = call.arguments.value("patch_offset", std::uint64_t{0});
  std::optional<PatchInPages::Reading> reading = pages.take(request, offset);
  if (!reading) {
    Received<Reply> reply = TRY(link.exchange(call, request));
    Changes changes = TRY(expect<Changes>(std::move(reply.message)));
    changes.listed.resize(how_many_fit(public_json(changes)["changes"],
                                       request.patch ? kListBudget : kListBudget + kPatchBudget));
    reading = {request, public_json(changes),
               request.patch ? std::move(reply.descriptors.at(0)) : Fd()};
  }
  ToolResult result{reading->listing};
  result.data["workspace_id"] = request.workspace_id;
  if (request.patch) TRY(add_patch(result.data, reading->patch, offset));
  reading->next_offset = result.data.value("next_patch_offset", std::uint64_t{0});
  if (reading->next_offset != 0) pages.keep(std::move(*reading));
  return result;
}

Question question_for(const ChangesRequest& request, const Changes& changes) {
  std::string text = cat("Write these changes to ", printable(changes.source), "?\n");
  std::uint64_t shown = 0;
  for (const Change& change :
       std::span(changes.listed).first(std::min(changes.listed.size(), kMostInQuestion))) {
    text += cat("\n", change.is_protected ? "held back" : name_of(change.status), ": ",
                printable(change.path.substr(0, 200)));
    ++shown;
  }
  if (changes.count > shown) text += cat("\nand ", changes.count - shown, " more");
  if (changes.commits > 0)
    text += cat("\n", count_of(changes.commits, "commit"), ", as a new branch");
  return {.text = cat(text, "\n\nTo read them first: sandbox-ctl diff ", request.workspace_id),
          .label = "Apply the changes",
          .subject = request.workspace_id + changes.digest};
}

// Returns nullopt if the user agrees, and otherwise the error.
std::optional<Error> refusal_in(const PersonsAnswer& answer, const ChangesRequest& request,
                                const Changes& changes, Json& data) {
  const Consent consent = answer.consent;
  if (answer.decision ? answer.decision->agrees : consent == Consent::given) return std::nullopt;
  if (answer.decision)
    return Error{ErrorKind::security,
                 cat("the user did not agree, so nothing was applied",
                     answer.decision->reason.empty() ? "" : ": ", answer.decision->reason),
                 "ask what they want changed"};
  const std::string command = apply_command({request.workspace_id, request.paths, changes.digest});
  data["apply_command"] = command;
  if (answer.waits_on_page)
    return Error{ErrorKind::security,
                 "the request is on the user's review page, and has no answer yet",
                 "tell the user, or call again to go on waiting"};
  // Some clients decline a question without showing it.
  if (consent == Consent::refused || consent == Consent::dismissed)
    return Error{ErrorKind::security, "the user did not agree, so nothing was applied",
                 "ask what they want changed; if they saw no question, they can run: " + command};
  return Error{ErrorKind::security,
               "only a person can apply changes, and this client cannot ask one",
               "ask the user to review them, and then to run: " + command};
}

void fit_for_model(Applied& applied, const ChangesRequest& request) {
  if (!applied.skipped.empty()) {
    applied.warnings.push_back(
        "the skipped paths are ones that the host may run; only the user can apply them, with: " +
        apply_command({.workspace_id = request.workspace_id,
                       .paths = request.paths,
                       .include_protected = true}));
  }
  for (auto* paths : {&applied.paths, &applied.skipped, &applied.conflicts, &applied.merged})
    paths->resize(how_many_fit(paths_as_json(*paths), kListBudget));
}

Result<ToolResult> apply_changes(DaemonLink& link, const Call& call, bool needs_consent) {
  const ChangesRequest request = TRY(request_of(link, call));
  const Changes changes = TRY(link.ask<Changes>(call, request));
  Applied applied{.ignored_files = changes.ignored_files};
  for (const Change& change : changes.listed) {
    if (change.is_protected || change.conflict)
      (change.is_protected ? applied.skipped : applied.conflicts).push_back(change.path);
  }
  ToolResult result{{{"workspace_id", request.workspace_id}}};
  if (applied.conflicts.empty() && changes.count + changes.commits > applied.skipped.size()) {
    PersonsAnswer answer{.consent = Consent::given};
    if (needs_consent && !changes.source.empty())
      answer = ask_person(link, call, question_for(request, changes),
                          {request.workspace_id, kApplyQuestion, changes.digest, request.paths});
    result.error = refusal_in(answer, request, changes, result.data);
    if (answer.decision) applied = answer.decision->applied.value_or(applied);
    if (!result.error && !answer.decision)
      applied = TRY(link.ask<Applied>(
          call, ApplyRequest{request.workspace_id, request.paths, changes.digest}));
  }
  if (!applied.conflicts.empty()) {
    result.error = Error{
        ErrorKind::conflict,
        "nothing was applied, because the user has changed some of the same paths",
        "apply the other paths, drop yours with manage_changes, or ask the user to overwrite "
        "theirs with: " +
            apply_command(
                {.workspace_id = request.workspace_id, .paths = request.paths, .force = true})};
  }
  fit_for_model(applied, request);
  result.data.update(public_json(applied));
  return result;
}

Result<ToolResult> manage_changes(DaemonLink& link, const Call& call) {
  const ChangesRequest target = TRY(request_of(link, call));
  const std::string from = link.named_workspace(call, "from_workspace");
  const bool merges = call.arguments["action"] == "merge";
  if (merges ? from.empty() || !target.paths.empty() : !from.empty())
    return invalid(merges ? "'merge' takes from_workspace, and no paths"
                          : "'revert' takes paths, and no from_workspace");
  Updated updated =
      TRY(link.ask<Updated>(call, merges ? Request(MergeRequest{from, target.workspace_id})
                                         : RevertRequest{target.workspace_id, target.paths}));
  for (auto* paths : {&updated.paths, &updated.merged, &updated.conflicts})
    paths->resize(how_many_fit(paths_as_json(*paths), kListBudget));
  ToolResult result{public_json(updated)};
  if (!updated.conflicts.empty())
    result.error = Error{ErrorKind::conflict,
                         "nothing was merged, because the two workspaces' changes overlap",
                         "edit either side until the two agree there, and merge again"};
  return result;
}

// The call's own outcome stands, whatever becomes of the apply.
void add_automatic_apply(DaemonLink& link, const Call& call, const std::string& id, Json& data) {
  auto applied = link.ask<Applied>(call, ApplyRequest{.workspace_id = id, .is_automatic = true});
  data["applied"] = Json::array();
  if (!applied) {
    data["warnings"].push_back("the changes were not applied: " + applied.error().describe());
    return;
  }
  fit_for_model(*applied, {.workspace_id = id});
  if (!applied->conflicts.empty()) {
    data["conflicts"] = paths_as_json(applied->conflicts);
    applied->warnings.push_back(
        cat("nothing is applied while the user's edits overlap yours; drop yours with "
            "manage_changes 'revert', or ask the user to run: ",
            apply_command({.workspace_id = id, .force = true})));
  }
  data["applied"] = paths_as_json(applied->paths);
  if (applied->count > applied->paths.size()) data["total_applied"] = applied->count;
  if (!applied->skipped.empty()) data["skipped"] = paths_as_json(applied->skipped);
  for (const std::string& branch : applied->branches)
    applied->warnings.push_back("the new commits are on the branch " + branch);
  if (!applied->merge_command.empty()) data["merge_command"] = applied->merge_command;
  for (const std::string& warning : applied->warnings) data["warnings"].push_back(warning);
}

}  // namespace

void apply_after_each_call(Tool& tool, DaemonLink& link) {
  tool.handler = [&link, handler = std::move(tool.handler)](Call& call) {
    Result<ToolResult> result = handler(call);
    const std::string id = link.default_workspace();
    if (!result || id.empty() || is_readable(call.cancellation)) return result;
    std::string used = text_member(result->data, "workspace_id");
    if (used.empty()) used = link.named_workspace(call);
    // Work that still runs may be halfway through a file.
    if ((used.empty() || used == id) && text_member(result->data, "status") != "running")
      add_automatic_apply(link, call, id, result->data);
    return result;
  };
}

void add_review_tools(Tools& tools, DaemonLink& link, const ToolOptions& options) {
  using enum ParameterType;
  const Parameter paths{"paths", strings,
                        "Only these files, folders or globs; one that starts with :! excludes. "
                        "Ignored files come only when named."};
  tools.push_back({
      .name = "get_changes",
      .toolset = "workspace",
      .description = "Lists what the workspace has changed in the project. Ignored files and .git "
                     "are summed up, not listed.",
      .parameters = {paths,
                     {"patch", boolean, "Also give the changes as a git patch."},
                     {"patch_offset", integer,
                      "Where to go on reading a long patch: the last result's next_patch_offset."},
                     workspace_parameter()},
      .read_only = true,
      .handler = [&link, pages = std::make_shared<PatchInPages>()](
                     Call& call) { return get_changes(link, call, *pages); },
  });
  tools.push_back({
      .name = "apply_changes",
      .toolset = "workspace",
      .description = "Writes the workspace's changes to the user's real files, all or none, once "
                     "the user agrees. Commits arrive as a new branch. Files that the host may "
                     "run, such as git hooks and editor tasks, are skipped. The user's edits of "
                     "the same files are merged; if they overlap, nothing is written.",
      .parameters = {paths, workspace_parameter()},
      .destructive = true,
      .is_for_admins = true,
      .handler = [&link,
                  options](Call& call) { return apply_changes(link, call, !options.allow_apply); },
  });
  tools.push_back({
      .name = "manage_changes",
      .toolset = "workspace",
      .description = "'revert' drops the workspace's changes to some paths, so it sees the user's "
                     "version again. 'merge' brings in another workspace's changes, all or none.",
      .parameters = {{"action", string, "What to do.", true, {"revert", "merge"}},
                     {"paths", strings, "For 'revert': files, folders or globs, or . for all."},
                     {"from_workspace", string, "For 'merge': a workspace of the same source."},
                     workspace_parameter()},
      .handler = [&link](Call& call) { return manage_changes(link, call); },
  });
}

}  // namespace sandboxd::mcp
