#include "worker/checkouts.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <unistd.h>

#include "base/file_time.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "worker/comparison.h"
#include "worker/git_files.h"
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

  // An index that cannot be read equals no other, so that it is kept.
  [[nodiscard]] bool equals(const ShownCheckout& other, bool compares_flags) const {
    if (head() != other.head() || id_of_ref(git, branch()) != id_of_ref(other.git, branch()))
      return false;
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

class Settler {
 public:
  Settler(const CheckoutOrder& order, const CheckoutPlace& place)
      : order_(order),
        place_(place),
        upper_path_(join_path(order.stack.folder.changes(), place.layer)),
        copy_path_(order.stack.folder.checkout(place.layer)),
        source_path_(place.layer == kGitLayer ? order.stack.record.repository->git_folder
                                              : order.stack.record.source) {}

  // Gives whether the checkout is the workspace's own.
  Result<bool> run() {
    upper_ = TRY(Folder::open_without_links(upper_path_));
    // The workspace has removed the repository, or made another in its place.
    for (std::string path = place_.own_file(""); !path.empty(); path = parent_of(path)) {
      const auto folder = upper_.open_folder(path);
      if (folder ? is_opaque(*folder) : folder.error().error_number != ENOENT) return true;
    }
    const auto ours = TRY(ShownCheckout::in({upper_path_, copy_path_, source_path_}, place_));
    const bool has_copy = !TRY(ShownCheckout::in({copy_path_}, place_)).head().empty();
    // git is at work on it.
    if (has_own(place_.own_file("index.lock"))) return true;
    if (TRY(has_copy ? holds_no_work(ours) : seems_to_hold_no_work(ours))) {
      TRY(drop_own_files(ours.branch()));
      return false;
    }
    TRY(has_copy ? hold_branch(ours) : copy_up(ours));
    return true;
  }

 private:
  [[nodiscard]] bool has_own(const std::string& path) const {
    const auto folder = upper_.open_folder(parent_of(path));
    const auto status = folder ? folder->status(name_of(path)) : std::nullopt;
    return status && !is_whiteout(*status);
  }

  // It is as the workspace found it, or as the host's has become, for one by merging its commits.
  Result<bool> holds_no_work(const ShownCheckout& ours) const {
    if (ours.equals(TRY(ShownCheckout::in({copy_path_, source_path_}, place_)), true)) return true;
    return !order_.current.empty() &&
           ours.equals(TRY(ShownCheckout::in({order_.current, source_path_}, place_)), true);
  }

  // With no copy of what the workspace found, the host's checkout must stand in for that.
  Result<bool> seems_to_hold_no_work(const ShownCheckout& ours) const {
    const auto theirs = TRY(ShownCheckout::in({source_path_}, place_));
    if (theirs.head().empty()) return false;
    if (ours.equals(theirs, false)) return true;
    if (has_own(place_.own_file("HEAD")) || has_own(join_path(place_.git_folder, "objects")) ||
        has_own(join_path(place_.git_folder, "refs")))
      return false;
    // Then only the index differs, which is to be expected if the host's HEAD has moved.
    const auto has_moved = [&](const Found& file) {
      return file && may_have_changed_since(file->status, order_.since);
    };
    return has_moved(theirs.own.find("HEAD")) ||
           has_moved(TRY(theirs.git.find_path(theirs.branch())));
  }

  Result<> drop_own_files(const std::string& branch) const {
    std::vector<std::string> paths;
    for (const char* name : {"index", "index.lock", "HEAD", "logs/HEAD"})
      paths.push_back(place_.own_file(name));
    for (const char* name : kMergeHeads) paths.push_back(place_.own_file(name));
    // Its loose file may be all that hides an older value in the workspace's packed-refs.
    if (!branch.empty() && !has_own(join_path(place_.git_folder, "packed-refs"))) {
      paths.push_back(join_path(place_.git_folder, branch));
      paths.push_back(join_path(place_.git_folder, "logs/" + branch));
    }
    for (const std::string& path : paths) {
      if (const auto folder = upper_.open_folder(parent_of(path)))
        TRY(remove_tree(*folder, name_of(path)));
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
    std::string id = id_of_ref(ours.git, branch);
    if (id.empty() || has_own(join_path(place_.git_folder, branch))) return {};
    // The host may have moved it since. The log has where it was when it was checked out.
    const std::string log =
        has_own(place_.own_file("logs/HEAD")) ? ours.own.text_of("logs/HEAD") : "";
    const std::string_view last = trim(log).substr(trim(log).rfind('\n') + 1);
    if (const auto words = split(last, ' ');
        last.contains("\tcheckout: ") && cat("refs/heads/", words.back()) == branch)
      id = words[1];
    return write(copy, join_path(place_.git_folder, branch), id);
  }

  // HEAD goes last, since it marks the work as done.
  Result<> copy_up(const ShownCheckout& ours) const {
    if (const std::string id = id_of_ref(ours.git, ours.branch()); !id.empty())
      TRY(write(upper_, join_path(place_.git_folder, ours.branch()), id));
    return write(upper_, place_.own_file("HEAD"), ours.head());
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
  return CheckoutKept{order.main && TRY(Settler(order, *order.main).run())};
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
