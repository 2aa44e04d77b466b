#include "worker/checkouts.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <ranges>

#include "base/file_time.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "worker/comparison.h"
#include "worker/git_files.h"
#include "worker/history.h"
#include "workspace/overlay_marks.h"

namespace sandboxd {
namespace {

// One checkout, as some layers show it.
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

  // An index that cannot be read equals no other, so that it is kept.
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

// What the host's HEAD was when the workspace began its index.
struct Origin {
  std::string head;
  std::string id;
  // The index has just the files of some commit that HEAD has been at since.
  bool has_nothing_staged = false;
};

class Settler {
 public:
  Settler(const CheckoutOrder& order, const CheckoutPlace& place)
      : order_(order),
        place_(place),
        upper_path_(join_path(order.stack.folder.changes(), place.layer)),
        copy_path_(order.stack.folder.checkout(place.layer)),
        source_path_(place.layer == kGitLayer ? order.stack.record.repository->git_folder
                                              : order.stack.record.source) {}

  Result<CheckoutKept> run() {
    constexpr CheckoutKept kOwn{.is_own = true};
    upper_ = TRY(Folder::open_without_links(upper_path_));
    // The workspace has removed the repository, or made another in its place.
    for (std::string path = place_.own_file(""); !path.empty(); path = parent_of(path)) {
      const auto folder = upper_.open_folder(path);
      if (folder ? is_opaque(*folder) : folder.error().error_number != ENOENT) return kOwn;
    }
    const auto ours = TRY(ShownCheckout::in({upper_path_, copy_path_, source_path_}, place_));
    // git is at work on it.
    if (has_own(place_.own_file("index.lock"))) return kOwn;
    if (TRY(ShownCheckout::in({copy_path_}, place_)).head().empty())
      return settle_without_copy(ours);
    const auto found = TRY(ShownCheckout::in({copy_path_, source_path_}, place_));
    const auto current = TRY(ShownCheckout::in(
        {order_.current.empty() ? source_path_ : order_.current, source_path_}, place_));
    // It is as the workspace found it, or as the host's has become by taking its commits.
    if ((ours.equals(found, true) && !has_work_on(current, ours)) || ours.equals(current, true)) {
      TRY(drop_own_files({ours.branch(), current.branch()}));
      return CheckoutKept{};
    }
    const bool host_has_moved = current.id() != found.id() && current.id() != ours.id();
    TRY(hold_branch(ours));
    return CheckoutKept{true, host_has_moved};
  }

 private:
  [[nodiscard]] bool has_own(const std::string& path) const {
    const auto folder = upper_.open_folder(parent_of(path));
    const auto status = folder ? folder->status(name_of(path)) : std::nullopt;
    return status && !is_whiteout(*status);
  }

  [[nodiscard]] Result<CommitHistory> history() const {
    return CommitHistory::open(join_path(source_path_, place_.git_folder));
  }

  // The host may have changed to a branch on which the workspace has committed.
  [[nodiscard]] bool has_work_on(const ShownCheckout& host, const ShownCheckout& ours) const {
    const std::string branch = host.branch();
    const std::string id = id_of_ref(ours.git, branch);
    if (branch == ours.branch() || id.empty() || id == host.id()) return false;
    if (has_own(join_path(place_.git_folder, branch))) return true;
    const auto commits = history();
    return has_own(join_path(place_.git_folder, "packed-refs")) &&
           !(commits && commits->contains(host.id(), id));
  }

  // For a nested repository, and a workspace of version 0.1.0.
  Result<CheckoutKept> settle_without_copy(const ShownCheckout& ours) const {
    const auto host = TRY(ShownCheckout::in({source_path_}, place_));
    if (host.head().empty()) return CheckoutKept{true};
    const bool has_refs = has_own(join_path(place_.git_folder, "packed-refs")) ||
                          has_own(place_.own_file("logs/HEAD")) || has_own(place_.own_file("HEAD"));
    const bool is_the_hosts = ours.equals(host, false);
    const Origin origin = is_the_hosts || has_own(place_.own_file("HEAD"))
                              ? Origin{ours.head(), last_seen_id(ours)}
                              : find_origin(host, ours);
    if (!has_refs && (is_the_hosts || origin.has_nothing_staged)) {
      TRY(drop_own_files({}));
      return CheckoutKept{};
    }
    // HEAD goes last, since it marks the work as done.
    if (const std::string branch = branch_of(origin.head); !branch.empty())
      TRY(write(upper_, join_path(place_.git_folder, branch), origin.id));
    TRY(write(upper_, place_.own_file("HEAD"), origin.head));
    return CheckoutKept{true};
  }

  // The host's log counts in seconds, so of the commits that fit in time, this takes the one that
  // is most like the index.
  [[nodiscard]] Origin find_origin(const ShownCheckout& host, const ShownCheckout& ours) const {
    constexpr std::size_t kMostMoves = 100;
    Origin state{host.head(), host.id()};
    const Found file = ours.own.find("index");
    const auto index = read_index(ours.own);
    const auto commits = history();
    if (!file || !index || !commits) return state;
    const std::int64_t since = std::min(nanoseconds_of(file->status.st_mtim), order_.since);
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
      // The clock of files runs a little behind.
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

  // The host may have moved the branch since the workspace changed to it.
  [[nodiscard]] std::string last_seen_id(const ShownCheckout& ours) const {
    if (ours.id().empty() || !has_own(place_.own_file("logs/HEAD"))) return ours.id();
    const std::vector<HeadMove> moves = parse_reflog(ours.own.text_of("logs/HEAD"));
    for (const HeadMove& move : std::views::reverse(moves)) {
      if (!move.entered.empty())
        return cat(kBranches, move.entered) == ours.branch() ? moves.back().new_id : ours.id();
    }
    return ours.id();
  }

  // The reflogs stay, since they may be all that leads to a commit.
  Result<> drop_own_files(const std::set<std::string>& branches) const {
    std::vector<std::string> paths;
    for (const char* name : {"index", "index.lock", "HEAD"}) paths.push_back(place_.own_file(name));
    for (const char* name : kMergeHeads) paths.push_back(place_.own_file(name));
    for (std::string ref : branches) {
      // Packing refs deletes their folders too.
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

  // The copy is to have the current branch, and no other, after the workspace has changed branches.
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

  const CheckoutOrder& order_;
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

Result<CheckoutKept> settle_checkouts(const CheckoutOrder& order) {
  for (const CheckoutPlace& place : order.nested) TRY(Settler(order, place).run());
  return order.main ? Settler(order, *order.main).run() : CheckoutKept{};
}

Result<> skip_unshown_entries(const IndexOrder& order) {
  const Tree own =
      TRY(TRY(Tree::open(with_top_layer(order.layer, order.lower))).enter(order.own_folder));
  const Found original = own.find("index");
  if (!original) return {};
  GitIndex index = TRY(read_index(own));
  index.skip_all_but(order.shown);
  const std::string body = index.body();
  const Folder folder = TRY(mirror_folder({}, TRY(Folder::open(order.layer)), order.own_folder));
  TRY(remove_tree(folder, "index"));
  TRY(folder.write_new("index", body + checksum_of_index(body, index.id_size), 0644));
  // git trusts an entry's times only if they are older than the index's own.
  const std::array times{original->status.st_atim, original->status.st_mtim};
  return check(utimensat(folder.get(), "index", times.data(), 0), "date the index");
}

}  // namespace sandboxd
