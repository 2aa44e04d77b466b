#include "workspace/worker/checkouts.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <ranges>

#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/file_time.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/remove_tree.h"
#include "workspace/worker/diff/comparison.h"
#include "workspace/worker/diff/git_files.h"
#include "workspace/worker/diff/history.h"

namespace sandboxd {
namespace {

// One git checkout, as seen through a stack of layers.
struct ShownCheckout {
  Tree git;
  Tree own;

  static Result<ShownCheckout> in(const std::vector<std::string>& layers,
                                  const CheckoutPlace& place) {
    const Tree git = TRY(TRY(Tree::open(layers)).enter(place.git_folder));
    return ShownCheckout{git, TRY(git.enter(place.own_folder))};
  }

  [[nodiscard]] std::string head() const { return own.text_of("HEAD"); }
  [[nodiscard]] std::string branch() const { return branch_of(head()); }
  [[nodiscard]] std::string id() const {
    return branch().empty() ? std::string(trim(head())) : id_of_ref(git, branch());
  }

  // An unreadable index compares as different, so that it is never dropped.
  [[nodiscard]] bool equals(const ShownCheckout& other, bool compares_flags) const {
    if (head() != other.head() || id() != other.id()) return false;
    for (const char* name : kMergeHeads) {
      if (own.text_of(name) != other.own.text_of(name)) return false;
    }
    if (are_same(own.find("index"), other.own.find("index")).value_or(false)) return true;
    const auto ours = read_index(own);
    const auto theirs = read_index(other.own);
    return ours && theirs && ours->stages_the_same_as(*theirs) &&
           (!compares_flags || ours->has_the_flags_of(*theirs));
  }
};

constexpr std::string_view kBranches = "refs/heads/";

// The host's HEAD at the time when the workspace first wrote its own index.
struct Origin {
  std::string head;
  std::string id;
  // The index exactly matches some commit that HEAD has pointed to since then.
  bool has_nothing_staged = false;
};

class CheckoutReconciler {
 public:
  CheckoutReconciler(const CheckoutParams& params, const CheckoutPlace& place)
      : params_(params),
        place_(place),
        upper_path_(join_path(params.stack.folder.changes(), place.layer)),
        copy_path_(params.stack.folder.checkout(place.layer)),
        source_path_(place.layer == kGitLayer ? params.stack.record.repository->git_folder
                                              : params.stack.record.source) {}

  Result<CheckoutOwnership> run() {
    constexpr CheckoutOwnership kOwn{.is_own = true};
    upper_ = TRY(Folder::open_without_links(upper_path_));
    // The workspace has removed the repository, or made another in its place.
    for (std::string path = place_.own_file(""); !path.empty(); path = parent_of(path)) {
      const auto folder = upper_.open_folder(path);
      if (folder ? is_opaque(*folder) : folder.error().error_number != ENOENT) return kOwn;
    }
    TRY(uncover_loose_objects());
    const auto ours = TRY(ShownCheckout::in({upper_path_, copy_path_, source_path_}, place_));
    // A git command is running in this checkout.
    if (has_own(place_.own_file("index.lock"))) return kOwn;
    if (TRY(ShownCheckout::in({copy_path_}, place_)).head().empty())
      return settle_without_copy(ours);
    const auto found = TRY(ShownCheckout::in({copy_path_, source_path_}, place_));
    const auto current = TRY(ShownCheckout::in(
        {params_.current.empty() ? source_path_ : params_.current, source_path_}, place_));
    // The checkout is unchanged since the workspace got it, or equals the host's because the host
    // took the workspace's commits.
    if ((ours.equals(found, true) && !has_work_on(current, ours)) || ours.equals(current, true)) {
      TRY(drop_own_files({ours.branch(), current.branch()}));
      return CheckoutOwnership{};
    }
    const bool host_has_moved = current.id() != found.id() && current.id() != ours.id();
    TRY(hold_branch(ours));
    return CheckoutOwnership{true, host_has_moved};
  }

 private:
  [[nodiscard]] bool has_own(const std::string& path) const {
    const auto folder = upper_.open_folder(parent_of(path));
    const auto status = folder ? folder->status(name_of(path)) : std::nullopt;
    return status && !is_whiteout(*status);
  }

  // `git gc` removes the folders of loose objects, which would hide those that the host adds later.
  // An object never changes, so showing one twice does no harm.
  [[nodiscard]] Result<> uncover_loose_objects() const {
    const Folder objects =
        upper_.open_folder(join_path(place_.git_folder, "objects")).value_or(Folder());
    const auto uncover = [](const Folder& folder, const std::string& name) {
      const auto status = folder.status(name);
      return status && is_whiteout(*status) ? remove_tree(folder, name) : Result<>();
    };
    for (const std::string& name : objects.readable_names()) {
      if (name.size() != 2) continue;
      TRY(uncover(objects, name));
      const Folder inside = objects.open_folder(name).value_or(Folder());
      if (inside) fremovexattr(inside.get(), kOpaqueAttribute);
      for (const std::string& object : inside.readable_names()) TRY(uncover(inside, object));
    }
    return {};
  }

  [[nodiscard]] Result<CommitHistory> history() const {
    return CommitHistory::open(join_path(source_path_, place_.git_folder));
  }

  // The host may have switched to a branch on which the workspace has committed.
  [[nodiscard]] bool has_work_on(const ShownCheckout& host, const ShownCheckout& ours) const {
    const std::string branch = host.branch();
    const std::string id = id_of_ref(ours.git, branch);
    if (branch == ours.branch() || id.empty() || id == host.id()) return false;
    if (has_own(join_path(place_.git_folder, branch))) return true;
    const auto commits = history();
    return has_own(join_path(place_.git_folder, "packed-refs")) &&
           !(commits && commits->contains(host.id(), id));
  }

  // Handles the cases with no saved copy: a nested repository, and a workspace from version 0.1.0.
  Result<CheckoutOwnership> settle_without_copy(const ShownCheckout& ours) const {
    const auto host = TRY(ShownCheckout::in({source_path_}, place_));
    if (host.head().empty()) return CheckoutOwnership{true};
    const bool has_refs = has_own(join_path(place_.git_folder, "packed-refs")) ||
                          has_own(place_.own_file("logs/HEAD")) || has_own(place_.own_file("HEAD"));
    const bool is_the_hosts = ours.equals(host, false);
    const Origin origin = is_the_hosts || has_own(place_.own_file("HEAD"))
                              ? Origin{ours.head(), last_seen_id(ours)}
                              : find_origin(host, ours);
    if (!has_refs && (is_the_hosts || origin.has_nothing_staged)) {
      TRY(drop_own_files({}));
      return CheckoutOwnership{};
    }
    // Write HEAD last, because its presence marks this step as done.
    if (const std::string branch = branch_of(origin.head); !branch.empty())
      TRY(write(upper_, join_path(place_.git_folder, branch), origin.id));
    TRY(write(upper_, place_.own_file("HEAD"), origin.head));
    return CheckoutOwnership{true};
  }

  // The host's reflog has only one-second resolution. Of the commits whose times fit, this picks
  // the one closest to the index.
  [[nodiscard]] Origin find_origin(const ShownCheckout& host, const ShownCheckout& ours) const {
    constexpr std::size_t kMostMoves = 100;
    Origin state{host.head(), host.id()};
    const Found file = ours.own.find("index");
    const auto index = read_index(ours.own);
    const auto commits = history();
    if (!file || !index || !commits) return state;
    const std::int64_t since = std::min(nanoseconds_of(file->status.st_mtim), params_.since);
    const Found log = host.own.find_path("logs/HEAD").value_or(Found());
    if (log && !may_have_changed_since(log->status, since)) return state;
    const std::int64_t latest = file->status.st_mtim.tv_sec;
    const std::int64_t earliest = since / 1'000'000'000;
    std::vector<HeadMove> moves = parse_reflog(host.own.text_of("logs/HEAD"));
    const bool has_changed_branch = nanoseconds_of(host.own.find("HEAD")->status.st_mtim) >
                                    nanoseconds_of(file->status.st_mtim);
    Origin best = state;
    std::size_t least = SIZE_MAX;
    for (std::size_t count = 0; count < kMostMoves; ++count, moves.pop_back()) {
      const auto committed = commits->index_of(state.id);
      const std::size_t distance = committed ? index->distance_to(*committed) : SIZE_MAX;
      if (distance == 0) return {state.head, state.id, true};
      // Allow one extra second, because file times lag slightly behind the clock.
      if ((distance < least || (distance == least && has_changed_branch)) &&
          (moves.empty() || moves.back().time <= latest + 1)) {
        least = distance;
        best = state;
      }
      if (moves.empty() || moves.back().time < earliest) break;
      const HeadMove& move = moves.back();
      state.id = move.old_id;
      if (!move.left.empty() || branch_of(state.head).empty()) {
        state.head = move.left.empty() || move.left == move.old_id
                         ? move.old_id
                         : cat("ref: ", kBranches, move.left);
      }
    }
    return best;
  }

  // The host may have moved the branch since the workspace switched to it.
  [[nodiscard]] std::string last_seen_id(const ShownCheckout& ours) const {
    if (ours.id().empty() || !has_own(place_.own_file("logs/HEAD"))) return ours.id();
    const std::vector<HeadMove> moves = parse_reflog(ours.own.text_of("logs/HEAD"));
    for (const HeadMove& move : std::views::reverse(moves)) {
      if (!move.entered.empty())
        return cat(kBranches, move.entered) == ours.branch() ? moves.back().new_id : ours.id();
    }
    return ours.id();
  }

  // Keeps the reflogs, because they may be the only reference to a commit.
  Result<> drop_own_files(const std::set<std::string>& branches) const {
    std::vector<std::string> paths;
    for (const char* name : {"index", "index.lock", "HEAD"}) paths.push_back(place_.own_file(name));
    for (const char* name : kMergeHeads) paths.push_back(place_.own_file(name));
    for (std::string ref : branches) {
      // Include the ref's parent folders, because packing refs deletes those too.
      for (; ref.starts_with(kBranches); ref = parent_of(ref))
        paths.push_back(join_path(place_.git_folder, ref));
    }
    for (const std::string& path : paths) {
      const auto folder = upper_.open_folder(parent_of(path));
      if (!folder) continue;
      if (const auto inside = folder->open_folder(name_of(path))) {
        fremovexattr(inside->get(), kOpaqueAttribute);
      } else {
        TRY(remove_tree(*folder, name_of(path)));
      }
    }
    return {};
  }

  Result<> write(const Folder& layer, const std::string& path, const std::string& text) const {
    const Folder folder =
        TRY(mirror_folder(Folder::open(source_path_).value_or(Folder()), layer, parent_of(path)));
    if (text.empty() || folder.status(name_of(path))) return {};
    return folder.write_new(name_of(path), cat(trim(text), '\n'), 0644);
  }

  // After the workspace switches branches, makes the saved copy hold the current branch and no
  // other.
  Result<> hold_branch(const ShownCheckout& ours) const {
    const Folder copy = TRY(Folder::open(copy_path_));
    const std::string branch = ours.branch();
    if (!branch.empty() &&
        copy.open_file(join_path(place_.git_folder, branch), O_PATH | O_NOFOLLOW))
      return {};
    if (const auto git = copy.open_folder(place_.git_folder)) TRY(remove_tree(*git, "refs"));
    if (branch.empty() || has_own(join_path(place_.git_folder, branch))) return {};
    return write(copy, join_path(place_.git_folder, branch), last_seen_id(ours));
  }

  const CheckoutParams& params_;
  const CheckoutPlace& place_;
  std::string upper_path_;
  std::string copy_path_;
  std::string source_path_;
  Folder upper_;
};

std::string checksum_of_index(const std::string& body, std::size_t size) {
  std::string checksum(size, '\0');
  (size == SHA_DIGEST_LENGTH ? SHA1 : SHA256)(reinterpret_cast<const unsigned char*>(body.data()),
                                              body.size(),
                                              reinterpret_cast<unsigned char*>(checksum.data()));
  return checksum;
}

}  // namespace

Result<CheckoutOwnership> reconcile_checkouts(const CheckoutParams& params) {
  for (const CheckoutPlace& place : params.nested) TRY(CheckoutReconciler(params, place).run());
  return params.main ? CheckoutReconciler(params, *params.main).run() : CheckoutOwnership{};
}

Result<> skip_unshown_entries(const IndexParams& params) {
  const Tree own =
      TRY(TRY(Tree::open(with_top_layer(params.layer, params.lower))).enter(params.own_folder));
  const Found original = own.find("index");
  if (!original) return {};
  GitIndex index = TRY(read_index(own));
  index.skip_all_but(params.shown);
  const std::string body = index.body();
  const Folder folder = TRY(mirror_folder({}, TRY(Folder::open(params.layer)), params.own_folder));
  TRY(remove_tree(folder, "index"));
  TRY(folder.write_new("index", body + checksum_of_index(body, index.id_size), 0644));
  // git trusts an entry's times only if they are older than the index's own.
  const std::array times{original->status.st_atim, original->status.st_mtim};
  return check(utimensat(folder.get(), "index", times.data(), 0), "date the index");
}

}  // namespace sandboxd
