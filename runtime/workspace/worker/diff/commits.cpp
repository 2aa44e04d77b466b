#include "workspace/worker/diff/commits.h"

#include <unistd.h>

#include <map>

#include "base/path.h"
#include "base/tree/tree_usage.h"
#include "workspace/worker/diff/git_files.h"
#include "workspace/worker/diff/lfs.h"
#include "workspace/worker/diff/libgit.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostTips = 32;

// Copies git objects from the workspace's layers to the real repository.
class Transfer {
 public:
  static Result<Transfer> open(const Tip& tip) {
    auto ours = TRY(git_make(git_odb_free, git_odb_new));
    for (const std::string& layer : tip.layers) {
      const std::string objects = layer + "/objects";
      if (Folder::open_without_links(objects))
        TRY(check_git(git_odb_add_disk_alternate(ours.get(), objects.c_str())));
    }
    auto reader = TRY(git_make(git_repository_free, git_repository_wrap_odb, ours.get()));
    const std::string objects = tip.git_folder + "/objects";
    return Transfer(tip, std::move(ours), std::move(reader),
                    TRY(git_make(git_odb_free, git_odb_open, objects.c_str())));
  }

  // Peels an id, such as a tag's, to a commit. Returns "" if it does not lead to a commit.
  Result<std::string> commit_behind(const std::string& text) const {
    git_oid id{};
    if (text.size() != GIT_OID_HEXSZ)
      return invalid("only repositories with SHA-1 ids are supported");
    TRY(check_git(git_oid_fromstr(&id, text.c_str())));
    const auto object =
        TRY(git_make(git_object_free, git_object_lookup, reader_.get(), &id, GIT_OBJECT_ANY));
    const auto commit = git_make(git_object_free, git_object_peel, object.get(), GIT_OBJECT_COMMIT);
    return commit ? git_oid_tostr_s(git_object_id(commit->get())) : "";
  }

  // Returns the commits that the real repository lacks, parents first.
  Result<std::vector<git_oid>> missing_commits(const std::string& tip) const {
    git_oid first{};

    TRY(check_git(git_oid_fromstr(&first, tip.c_str())));
    std::vector<git_oid> ordered;
    std::set<std::string> seen;
    std::vector<std::pair<git_oid, bool>> pending{{first, false}};
    while (!pending.empty()) {
      const auto [id, parents_done] = pending.back();
      pending.pop_back();
      if (parents_done) ordered.push_back(id);
      if (parents_done || real_has(id) || !seen.insert(git_oid_tostr_s(&id)).second) continue;
      const auto commit = TRY(git_make(git_commit_free, git_commit_lookup, reader_.get(), &id));
      pending.emplace_back(id, true);
      for (unsigned parent = 0; parent < git_commit_parentcount(commit.get()); ++parent) {
        pending.emplace_back(*git_commit_parent_id(commit.get(), parent), false);
      }
    }
    return ordered;
  }

  // Copies an object's dependencies first, so that the real repository is always consistent.
  Result<> copy_commit(const git_oid& id) const {
    const auto commit = TRY(git_make(git_commit_free, git_commit_lookup, reader_.get(), &id));
    TRY(copy_tree(*git_commit_tree_id(commit.get()), 0));
    return copy_object(id);
  }

 private:
  Transfer(Tip tip, GitOwned<git_odb> ours, GitOwned<git_repository> reader, GitOwned<git_odb> real)
      : tip_(std::move(tip)),
        ours_(std::move(ours)),
        reader_(std::move(reader)),
        real_(std::move(real)) {}

  [[nodiscard]] bool real_has(const git_oid& id) const {
    return git_odb_exists(real_.get(), &id) == 1;
  }

  Result<> copy_tree(const git_oid& id, int depth) const {
    if (real_has(id)) return {};
    if (depth > kDeepestTree) return invalid("a commit's folders nest too deeply");
    const auto tree = TRY(git_make(git_tree_free, git_tree_lookup, reader_.get(), &id));
    for (std::size_t number = 0; const auto* entry = git_tree_entry_byindex(tree.get(), number);
         ++number) {
      const git_oid& child = *git_tree_entry_id(entry);
      if (git_tree_entry_type(entry) == GIT_OBJECT_TREE) TRY(copy_tree(child, depth + 1));
      if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB && !real_has(child))
        TRY(copy_object(child));
    }
    return copy_object(id);
  }

  Result<> copy_object(const git_oid& id) const {
    const auto object = TRY(git_make(git_odb_object_free, git_odb_read, ours_.get(), &id));
    const std::string_view content(static_cast<const char*>(git_odb_object_data(object.get())),
                                   git_odb_object_size(object.get()));
    const git_object_t type = git_odb_object_type(object.get());
    if (type == GIT_OBJECT_BLOB) TRY(copy_lfs_object(tip_, content));
    git_oid written{};
    return check_git(git_odb_write(&written, real_.get(), content.data(), content.size(), type));
  }

  Tip tip_;
  GitOwned<git_odb> ours_;
  GitOwned<git_repository> reader_;
  GitOwned<git_odb> real_;
};

struct Search {
  std::vector<std::string>& warnings;
  std::vector<Tip> tips;

  // Only `git_folder` and `layers` are set in `place`.
  void in_repository(const Tree& before, const Tree& after, const Tip& place,
                     const std::string& own_folder) {
    if (after.names_apart_from(before).value_or(std::set<std::string>{}).empty()) return;
    if (before.find("objects")) {
      if (const auto added = add_tips(before, after, place, own_folder); !added) {
        warnings.push_back(
            cat("the commits for ", place.git_folder, " cannot be read: ", added.error().message));
      }
      in_child(before, after, place, "modules");
      return;
    }
    // A submodule's name may have slashes in it.
    for (const std::string& name : before.names().value_or(std::set<std::string>{}))
      in_child(before, after, place, name);
  }

  void in_child(const Tree& before, const Tree& after, Tip place, const std::string& path) {
    place.git_folder = join_path(place.git_folder, path);
    for (std::string& layer : place.layers) layer = join_path(layer, path);
    in_repository(before.enter(path).value_or(Tree()), after.enter(path).value_or(Tree()), place,
                  "");
  }

  Result<> add_tips(const Tree& before, const Tree& after, const Tip& place,
                    const std::string& own_folder) {
    std::set<std::string> known{""};
    for (const Tree& git : {before, TRY(Tree::open({place.git_folder}))}) {
      for (const auto& [name, id] : refs_of(git, own_folder)) known.insert(id);
    }
    for (const auto& [name, id] : refs_of(after, own_folder)) {
      if (name.starts_with("remotes/") || id.starts_with("ref:") || known.contains(id)) continue;
      const Transfer transfer = TRY(Transfer::open(place));
      const std::string commit = TRY(transfer.commit_behind(id));
      if (commit.empty() || !known.insert(commit).second) continue;
      if (tips.size() == kMostTips)
        return invalid(cat("there are more than ", kMostTips, " new refs"));
      const std::size_t count = TRY(transfer.missing_commits(commit)).size();
      // An interrupted apply may have copied the objects without creating the branch.
      const bool made_here = path_exists(
          cat(place.layers[0], "/objects/", commit.substr(0, 2), '/', commit.substr(2)));
      if (count > 0 || made_here)
        tips.push_back({place.git_folder, place.layers,
                        name.starts_with("heads/") ? name.substr(6) : name, commit,
                        std::max<std::size_t>(count, 1)});
    }
    return {};
  }
};

}  // namespace

std::vector<Tip> find_new_tips(const LayerStack& stack, const Comparison& comparison,
                               std::vector<std::string>& warnings) {
  Search search{warnings};
  const Tip project{.git_folder = stack.record.source,
                    .layers = with_top_layer(stack.folder.upper(), stack.lower)};
  for (const std::string& path : comparison.git_folders)
    search.in_child(comparison.before, comparison.after, project, path);
  if (const auto& repository = stack.record.repository) {
    const Tip outer{.git_folder = repository->git_folder,
                    .layers = with_top_layer(stack.folder.git_upper(), stack.git_lower)};
    search.in_repository(Tree::open(stack.git_lower).value_or(Tree()),
                         Tree::open(outer.layers).value_or(Tree()), outer, repository->own_folder);
  }
  return std::move(search.tips);
}

Result<std::string> import_tip(const Tip& tip, const std::string& workspace_id) {
  const Folder heads = TRY(Folder::open_without_links(tip.git_folder + "/refs/heads"));
  const Transfer transfer = TRY(Transfer::open(tip));
  for (const git_oid& commit : TRY(transfer.missing_commits(tip.commit)))
    TRY(transfer.copy_commit(commit));
  TRY(check(syncfs(heads.get()), "sync ", tip.git_folder));

  std::string stem =
      cat("sandbox-", workspace_id, tip.branch.empty() ? "" : "-", tip.branch.substr(0, 100));
  std::ranges::replace_if(
      stem,
      [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_';
      },
      '-');
  const Refs taken = refs_of(TRY(Tree::open({tip.git_folder})), "");
  std::string name = stem;
  for (int number = 2; taken.contains("heads/" + name) || heads.status(name); ++number)
    name = cat(stem, '-', number);
  // Use a .lock file as git does, so that no reader sees a partly written ref.
  const std::string lock = name + ".lock";
  auto outcome = heads.write_new(lock, tip.commit + "\n", 0644);
  if (outcome)
    outcome =
        check(linkat(heads.get(), lock.c_str(), heads.get(), name.c_str(), 0), "create ", name);
  if (outcome || outcome.error().error_number != EEXIST) unlinkat(heads.get(), lock.c_str(), 0);
  TRY(outcome);
  return name;
}

}  // namespace sandboxd
