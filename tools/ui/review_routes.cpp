// Reading a workspace's changes, and acting on just what was read. The page names a file by its
// place in a review, so that no name is taken for a pattern.

#include <unistd.h>

#include <deque>
#include <mutex>

#include "base/files.h"
#include "base/names.h"
#include "base/tree/hash.h"
#include "cli/policy_options.h"
#include "client/workspace_json.h"
#include "tools/ui/route.h"

namespace sandboxd::ui {
namespace {

constexpr std::size_t kMostReviews = 16;
constexpr std::size_t kLargestPatch = 16 * kMiB;
constexpr std::size_t kLargestPicture = 64 * kMiB;
// The first patches come with the list, which saves the page a round trip.
constexpr std::size_t kPatchesInList = 8;
constexpr std::size_t kBytesInList = 2 * kMiB;

struct Review {
  std::string id = random_hex(8);
  ChangesRequest request;
  Changes changes;
  Fd patch;

  [[nodiscard]] Result<const Change*> file(std::uint64_t index) const {
    if (index >= changes.listed.size()) return invalid("there is no such file in this review");
    return &changes.listed[index];
  }

  // A request about that path, and any below it.
  [[nodiscard]] ChangesRequest request_for(const std::string& path) const {
    return {.workspace_id = request.workspace_id, .paths = {":/" + path}, .policy = request.policy};
  }
};

class Reviews {
 public:
  void keep(std::shared_ptr<const Review> review) {
    const std::scoped_lock lock(mutex_);
    kept_.push_front(std::move(review));
    if (kept_.size() > kMostReviews) kept_.pop_back();
  }

  Result<std::shared_ptr<const Review>> find(const PageCall& call) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(kept_, call.text("review"), &Review::id);
    if (found != kept_.end()) return *found;
    return fail(ErrorKind::conflict, "this review is too old", "look at the changes again");
  }

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<const Review>> kept_;
};

Result<std::pair<Changes, Fd>> fetch_with_file(const PageCall& call, ChangesRequest request,
                                               ReviewView view) {
  request.patch = true;
  request.view = view;
  const Fd daemon = TRY(call.connect());
  TRY(send_request(daemon, request));
  Received<Reply> reply = TRY(receive_reply(daemon));
  Changes changes = TRY(expect<Changes>(std::move(reply.message)));
  return std::pair{std::move(changes), std::move(reply.descriptors.at(0))};
}

Result<Json> patch_of(const Review& review, std::uint64_t index) {
  const Change& change = *TRY(review.file(index));
  if (change.patch_bytes > kLargestPatch) return Json();
  off_t offset = 0;
  for (const Change& earlier : std::span(review.changes.listed).first(index))
    offset += static_cast<off_t>(earlier.patch_bytes);
  std::string text(change.patch_bytes, '\0');
  TRY(check(pread(review.patch.get(), text.data(), text.size(), offset), "read the patch"));
  return Json(is_utf8(text) ? std::move(text) : path_as_text(text));
}

Json describe_file(const PageCall& call, const Review& review, std::size_t index) {
  const Change& change = review.changes.listed[index];
  std::string path = path_as_text(change.path);
  replace_all(path, "\n", "\\x0a");
  Json json{{"path", std::move(path)},     {"status", name_of(change.status)},
            {"old_mode", change.old_mode}, {"new_mode", change.new_mode},
            {"size", change.size},         {"hash", change.hash}};
  if (change.lines_added)
    json.update({{"added", *change.lines_added}, {"removed", change.lines_removed}});
  if (!change.renamed_from.empty()) json["renamed_from"] = path_as_text(change.renamed_from);
  if (change.is_protected) json["protected"] = true;
  if (change.conflict) json["conflict"] = true;
  if (change.merged) json["merged"] = true;
  if (!media_type_of(change.path).starts_with("image/")) return json;
  for (const auto& [side, mode] :
       {std::pair{"before", change.old_mode}, {"after", change.new_mode}}) {
    if (S_ISREG(mode))
      json[side] = call.sign("picture", {{"review", review.id}, {"file", index}, {"side", side}});
  }
  return json;
}

Result<Json> read_review(Reviews& reviews, const PageCall& call) {
  const auto review = std::make_shared<Review>();
  review->request = {.workspace_id = call.text("workspace"),
                     .policy = TRY(PolicyOptions().resolve(call.locations, "/")),
                     .for_person = true};
  std::tie(review->changes, review->patch) = TRY(fetch_with_file(
      call, review->request, call.flag("preview") ? ReviewView::preview : ReviewView::whole));
  reviews.keep(review);
  const Changes& changes = review->changes;
  Json files = Json::array();
  for (std::size_t index = 0, bytes = 0; index < changes.listed.size(); ++index) {
    files.push_back(describe_file(call, *review, index));
    bytes += changes.listed[index].patch_bytes;
    if (index < kPatchesInList && bytes < kBytesInList)
      files.back()["patch"] = TRY(patch_of(*review, index));
  }
  return Json{{"id", review->id},
              {"files", std::move(files)},
              {"count", changes.count},
              {"digest", changes.digest},
              {"commits", changes.commits},
              {"git_files", changes.git_files},
              {"ignored", paths_as_json(changes.ignored)},
              {"source", path_as_text(changes.source)},
              {"warnings", changes.warnings}};
}

Failure has_changed() {
  return fail(ErrorKind::conflict, "the file has changed since you looked at it",
              "look at it again");
}

Result<Json> send_picture(const Review& review, const PageCall& call) {
  const Change& change = *TRY(review.file(call.number("file")));
  const bool is_new = call.text("side") == "after";
  const auto [changes, file] = TRY(fetch_with_file(
      call, review.request_for(change.path), is_new ? ReviewView::new_file : ReviewView::old_file));
  const std::string content = TRY(read_from_start(file.get(), kLargestPicture));
  // A picture must be the one that an apply of this review would write.
  if (is_new && !change.merged && hash_of_content(content) != change.hash) return has_changed();
  call.send_file(change.path, content);
  return Json();
}

// `chosen` maps each file to apply to the hunks of it to leave out. Without it, all are applied.
Result<Json> apply_review(const Review& review, const PageCall& call) {
  const Changes& changes = review.changes;
  if (changes.digest.empty()) return invalid("the changes are still being read");
  ApplyRequest request{.workspace_id = review.request.workspace_id,
                       .digest = changes.digest,
                       .force = call.flag("force"),
                       .include_protected = call.flag("include_protected"),
                       .policy = review.request.policy};
  const Json& chosen = member(call.arguments, "chosen");
  if (!chosen.is_null() && changes.count > changes.listed.size())
    return invalid("there are too many changes to choose among here",
                   "name paths with sandbox-ctl apply");
  for (std::size_t index = 0; !chosen.is_null() && index < changes.listed.size(); ++index) {
    const Change& change = changes.listed[index];
    const Json& hunks = member(chosen, cat(index).c_str());
    if (hunks.is_array() && hunks.empty()) continue;
    std::vector<std::uint32_t>& declined = request.declined[change.path];
    for (const Json& hunk : hunks)
      declined.push_back(static_cast<std::uint32_t>(unsigned_value(hunk).value_or(UINT32_MAX)));
    if (!change.renamed_from.empty()) request.declined[change.renamed_from];
  }
  return public_json(TRY(call.ask<Applied>(request)));
}

Result<Json> revert_file(const Review& review, const PageCall& call) {
  const Change& change = *TRY(review.file(call.number("file")));
  ChangesRequest now = review.request_for(change.path);
  if (!change.renamed_from.empty()) now.paths.push_back(":/" + change.renamed_from);
  for (const Change& found : TRY(call.ask<Changes>(now)).listed) {
    if (found.path != change.path && found.path != change.renamed_from)
      return invalid(cat("that would also revert ", found.path), "use sandbox-ctl revert");
    if (found.path == change.path ? found.hash != change.hash
                                  : found.status != ChangeStatus::deleted)
      return has_changed();
  }
  return public_json(TRY(call.ask<Updated>(
      RevertRequest{.workspace_id = now.workspace_id, .paths = now.paths, .policy = now.policy})));
}

}  // namespace

void add_review_routes(Routes& routes) {
  const auto reviews = std::make_shared<Reviews>();
  const auto in_review = [reviews](Result<Json> (*route)(const Review&, const PageCall&)) -> Route {
    return [reviews, route](const PageCall& call) -> Result<Json> {
      return route(*TRY(reviews->find(call)), call);
    };
  };
  routes.calls["review"] = [reviews](const PageCall& call) { return read_review(*reviews, call); };
  routes.calls["patch"] = in_review([](const Review& review, const PageCall& call) {
    return patch_of(review, call.number("file"));
  });
  routes.calls["apply"] = in_review(apply_review);
  routes.calls["revert"] = in_review(revert_file);
  routes.files["picture"] = in_review(send_picture);
  routes.calls["digest"] = [](const PageCall& call) -> Result<Json> {
    return Json(TRY(call.ask<Changes>(
                        ChangesRequest{.workspace_id = call.text("workspace"),
                                       .policy = TRY(PolicyOptions().resolve(call.locations, "/")),
                                       .view = ReviewView::whole}))
                    .digest);
  };
  routes.calls["undo"] = [](const PageCall& call) -> Result<Json> {
    if (call.text("workspace").empty()) return invalid("name a workspace");
    return public_json(TRY(call.ask<Updated>(UndoRequest{call.text("workspace")})));
  };
  routes.calls["decline"] = [](const PageCall& call) -> Result<Json> {
    TRY(call.ask<Done>(
        DecideRequest{call.text("workspace"), kApplyQuestion, {false, call.text("reason")}}));
    return Json();
  };
}

}  // namespace sandboxd::ui
