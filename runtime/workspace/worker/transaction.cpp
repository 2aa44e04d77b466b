#include "workspace/worker/transaction.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "base/tree/tree_usage.h"
#include "store/formats.h"
#include "workspace/worker/fingerprint.h"

namespace sandboxd {
namespace {

using Phase = Transaction::Phase;
using Notes = Transaction::Notes;

constexpr std::chrono::seconds kSourceLockTimeout{30};
// How long to wait for a program that is in the middle of saving a file.
constexpr std::chrono::seconds kWriterTimeout{1};
constexpr std::size_t kMostNotes = 30;

// The folder and the file names that one step acts on.
struct StepTarget {
  Transaction::Step& step;
  const Folder& folder;
  std::string name;
  std::string staged;
  std::string aside;

  [[nodiscard]] bool has(const std::string& entry) const {
    return folder.status(entry).has_value();
  }

  [[nodiscard]] bool holds(const std::string& entry, const std::string& fingerprint) const {
    return fingerprint_of(folder, entry) == fingerprint;
  }

  [[nodiscard]] bool wait_for_writers(const std::string& entry) const {
    const Clock::time_point deadline = Clock::now() + kWriterTimeout;
    while (is_open_for_writing(folder, entry)) {
      if (Clock::now() > deadline) return false;
      std::this_thread::sleep_for(Millis(1));
    }
    return true;
  }

  Result<> move(const std::string& from, const std::string& to) const {
    int status = renameat2(folder.get(), from.c_str(), folder.get(), to.c_str(), RENAME_NOREPLACE);
    // NFS does not support RENAME_NOREPLACE.
    if (status < 0 && errno == EINVAL && !has(to))
      status = renameat(folder.get(), from.c_str(), folder.get(), to.c_str());
    return check(status, "move ", step.path);
  }

  // Moves `incoming` to `name`, and the old entry to `outgoing`. If the file system supports
  // RENAME_EXCHANGE, `name` exists throughout. Otherwise a program that appends to it could create
  // a new file in the gap.
  Result<> replace(const std::string& incoming, const std::string& outgoing) const {
    if (renameat2(folder.get(), incoming.c_str(), folder.get(), name.c_str(), RENAME_EXCHANGE) == 0)
      return move(incoming, outgoing);
    if (errno != EINVAL) return fail_errno("move ", step.path);
    TRY(move(name, outgoing));
    return move(incoming, name);
  }

  // Gives a temporary entry a name that the user can see.
  Result<> keep(const std::string& entry, std::string_view ending, Notes& notes) const {
    const std::string stem = cat(name.substr(0, NAME_MAX - 24), ending);
    std::string kept = stem;
    for (int number = 2; has(kept); ++number) kept = cat(stem, '-', number);
    TRY(move(entry, kept));
    if (notes.size() < kMostNotes) {
      notes.push_back(cat(step.path, " was edited during an apply, so another version is kept as ",
                          join_path(parent_of(step.path), kept)));
    }
    return {};
  }

  Result<> set_mode(mode_t mode) const {
    return check(fchmod(TRY(folder.open_folder(name)).get(), mode), "set the mode of ", step.path);
  }
};

StepTarget target_of_step(Transaction& transaction, std::size_t number, const Folder& folder) {
  Transaction::Step& step = transaction.steps[number];
  const std::string stem = cat('.', transaction.token, '-', number);
  return {step, folder, name_of(step.path), stem + ".new", stem + ".old"};
}

bool is_gone(const Result<Folder>& folder) {
  const int problem = folder ? 0 : folder.error().error_number;
  return problem == ENOENT || problem == ENOTDIR || problem == ELOOP;
}

Result<> for_each_step(Transaction& transaction, const auto& act) {
  const Folder top = TRY(Folder::open_without_links(transaction.source));
  for (std::size_t number = 0; number < transaction.steps.size(); ++number) {
    const std::string path = parent_of(transaction.steps[number].path);
    auto folder = top.open_folder(path);
    if (is_gone(folder)) return changed_during_apply(path);
    TRY(act(target_of_step(transaction, number, TRY(std::move(folder)))));
  }
  return {};
}

using FolderPaths = std::map<std::uint64_t, std::string>;

void add_folders(const Folder& folder, const std::string& path, int depth, FolderPaths& paths) {
  if (const auto status = folder.status("")) paths.try_emplace(status->st_ino, path);
  for (const std::string& name : folder.readable_names()) {
    if (const auto inside = folder.open_folder(name); inside && depth < kDeepestTree)
      add_folders(*inside, join_path(path, name), depth + 1, paths);
  }
}

// Visits the steps in reverse order. If the user has moved a step's folder, with our temporary
// files in it, the folder is found by its inode.
Result<> for_each_step_reversed(Transaction& transaction, Notes& notes, const auto& act) {
  const Folder top = TRY(Folder::open_without_links(transaction.source));
  FolderPaths paths;
  for (std::size_t number = transaction.steps.size(); number-- > 0;) {
    const Transaction::Step& step = transaction.steps[number];
    auto folder = top.open_folder(parent_of(step.path));
    const auto status = folder ? folder->status("") : std::nullopt;
    if (step.folder_inode != 0 && (!status || status->st_ino != step.folder_inode)) {
      if (paths.empty()) add_folders(top, "", 0, paths);
      if (paths.contains(step.folder_inode)) folder = top.open_folder(paths[step.folder_inode]);
    }
    if (!is_gone(folder)) {
      TRY(act(target_of_step(transaction, number, TRY(std::move(folder)))));
    } else if (const std::string note = cat(parent_of(step.path),
                                            " left the project during an apply, and may be half "
                                            "applied; its old files are in it, as .",
                                            transaction.token, "-*.old");
               notes.size() < kMostNotes && std::ranges::count(notes, note) == 0) {
      notes.push_back(note);
    }
  }
  return {};
}

Result<> write_journal(const ApplyJournal& transaction, const std::string& journal) {
  auto written =
      replace_file(journal, to_stored<ApplyJournal>(transaction), Durability::survives_power_cut);
  if (!written && written.error().kind == ErrorKind::resource_limit)
    written.error().remedy =
        "make room on that disk, as with sandbox-ctl rm, or use sandbox-ctl cp";
  return written;
}

// Fails if there are more entries than `left`.
Result<> sync_entry(const Folder& folder, const std::string& name, std::size_t& left) {
  const auto status = folder.status(name);
  // Syncing its folder is all that can be done for any other kind.
  if (!status || (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))) return {};
  if (left-- == 0) return invalid("there are too many");
  const Folder entry(TRY(folder.open_file(name, O_RDONLY | O_NONBLOCK)));
  for (const std::string& child :
       S_ISDIR(status->st_mode) ? TRY(entry.names()) : std::vector<std::string>{})
    TRY(sync_entry(entry, child, left));
  return check(fsync(entry.get()), "sync ", name);
}

// syncfs would also wait for all else that is being written to that disk, so it is for many files.
Result<> sync_source(Transaction& transaction, bool with_staged_files) {
  std::size_t left = 32;
  std::set<std::string> folders;
  const auto sync_step = [&](const StepTarget& target) -> Result<> {
    const Transaction::Step& step = target.step;
    if (with_staged_files && step.adds) TRY(sync_entry(target.folder, target.staged, left));
    if (!step.adds && !step.removes)
      TRY(check(fsync(TRY(target.folder.open_folder(target.name)).get()), "sync"));
    return folders.insert(parent_of(step.path)).second ? check(fsync(target.folder.get()), "sync")
                                                       : Result<>();
  };
  if (transaction.steps.size() <= left) {
    auto synced = for_each_step(transaction, sync_step);
    // The kernel reports a failed write only once.
    if (synced || synced.error().error_number == EIO ||
        synced.error().kind == ErrorKind::resource_limit)
      return synced;
  }
  return check(syncfs(TRY(Folder::open_without_links(transaction.source)).get()), "sync ",
               transaction.source);
}

// A phase is recorded only when all that came before it is on disk.
Result<> enter_phase(Transaction& transaction, Phase phase, const std::string& journal) {
  TRY(sync_source(transaction, phase == Phase::swapping));
  ApplyJournal next = transaction;  // NOLINT(*-slicing): only that part is stored
  next.phase = phase;
  TRY(write_journal(next, journal));
  transaction.phase = phase;
  return {};
}

// `entry` is where the old version is now.
Result<> check_untouched(const StepTarget& target, const std::string& entry, bool force) {
  if (!target.step.removes) return {};
  if (!force && !target.wait_for_writers(entry)) {
    return fail(ErrorKind::conflict, "another program is writing to " + target.step.path,
                "end it and apply again, or add --force to keep its file under another name");
  }
  if (!target.holds(entry, target.step.old_content)) return changed_during_apply(target.step.path);
  return {};
}

Result<> swap_in(const StepTarget& target) {
  const Transaction::Step& step = target.step;
  if (!step.removes && !step.adds) return target.set_mode(step.new_mode);
  Result<> moved;
  if (step.removes && step.adds) {
    moved = target.replace(target.staged, target.aside);
  } else {
    moved = step.adds ? target.move(target.staged, target.name)
                      : target.move(target.name, target.aside);
  }
  if (!moved && (moved.error().error_number == EEXIST || moved.error().error_number == ENOENT))
    return changed_during_apply(step.path);
  return moved;
}

// Repairs a crash inside StepTarget::replace, which leaves one version under the other's temporary
// name.
Result<> finish_exchange(const StepTarget& target) {
  const Transaction::Step& step = target.step;
  if (!step.removes || step.new_content.empty() ||
      target.has(target.staged) == target.has(target.aside))
    return {};
  const std::string& entry = target.has(target.staged) ? target.staged : target.aside;
  const std::string& proper = target.holds(entry, step.new_content) ? target.staged : target.aside;
  return entry == proper ? Result<>() : target.move(entry, proper);
}

Result<> swap_out(const StepTarget& target, std::int64_t staged_at, Notes& notes) {
  const Transaction::Step& step = target.step;
  if (!step.removes && !step.adds)
    return target.folder.open_folder(target.name) ? target.set_mode(step.old_mode) : Result<>();
  TRY(finish_exchange(target));
  const auto is_as_staged = [&](const std::string& entry) {
    if (!step.new_content.empty())
      return target.wait_for_writers(entry) && target.holds(entry, step.new_content);
    const auto status = target.folder.status(entry);
    return status && nanoseconds_of(status->st_mtim) <= staged_at;
  };
  const bool is_aside = target.has(target.aside);
  if (!target.has(target.name))
    return is_aside ? target.move(target.aside, target.name) : Result<>();
  const bool was_swapped_in = step.adds && !target.has(target.staged);
  if (was_swapped_in && is_as_staged(target.name)) {
    TRY(is_aside ? target.replace(target.aside, target.staged)
                 : target.move(target.name, target.staged));
    return is_as_staged(target.staged) ? Result<>()
                                       : target.keep(target.staged, ".during-apply", notes);
  }
  // The user has written to this path since the swap, so keep both versions.
  if (is_aside) return target.keep(target.aside, ".before-apply", notes);
  if (was_swapped_in && notes.size() < kMostNotes)
    notes.push_back(step.path + " was edited during an apply, so it stays as it is");
  return {};
}

Result<> finish_or_roll_back(Transaction& transaction, const std::string& journal, Notes& notes) {
  if (transaction.phase == Phase::swapping) {
    TRY(for_each_step_reversed(transaction, notes, [&](const StepTarget& target) {
      return swap_out(target, transaction.staged_at, notes);
    }));
    TRY(enter_phase(transaction, Phase::staging, journal));
  }
  TRY(for_each_step_reversed(transaction, notes, [&](const StepTarget& target) -> Result<> {
    if (transaction.phase == Phase::done && target.has(target.aside)) {
      const std::string& expected = target.step.old_content;
      if (is_open_for_writing(target.folder, target.aside) ||
          (!expected.empty() && !target.holds(target.aside, expected)))
        return target.keep(target.aside, ".before-apply", notes);
      // Rename before deleting. After a crash, a half-deleted folder under the .old name would look
      // like a user's edit.
      TRY(target.move(target.aside, target.staged));
    }
    return remove_tree(target.folder, target.staged);
  }));
  return remove_tree(journal);
}

}  // namespace

Failure changed_during_apply(const std::string& path) {
  return fail(ErrorKind::conflict, path + " was changed during the apply", "review it again");
}

Result<Folder> Transaction::lock(const std::string& source) {
  Folder folder = TRY(Folder::open_without_links(source));
  for (const Clock::time_point deadline = Clock::now() + kSourceLockTimeout;
       flock(folder.get(), LOCK_EX | LOCK_NB) < 0;) {
    if (errno != EWOULDBLOCK) return fail_errno("lock ", source);
    if (Clock::now() > deadline) {
      return fail(ErrorKind::conflict,
                  cat("another apply, or another program, has held a lock on ", source, " for ",
                      format_duration(kSourceLockTimeout)),
                  "apply again when it has ended");
    }
    std::this_thread::sleep_for(Millis(2));
  }
  return folder;
}

Result<> Transaction::fingerprint_source() {
  return for_each_step(*this, [](const StepTarget& target) -> Result<> {
    if (!target.step.removes) return {};
    target.step.old_content =
        TRY(in_context(fingerprint_of(target.folder, target.name), target.step.path));
    if (target.step.old_content.empty()) return changed_during_apply(target.step.path);
    return {};
  });
}

Result<Notes> Transaction::run(const std::string& journal, bool force, const Hooks& hooks,
                               std::string_view verb) {
  TRY(for_each_step(*this, [](const StepTarget& target) -> Result<> {
    target.step.folder_inode = TRY(stat_of(target.folder.get())).st_ino;
    return {};
  }));
  TRY(in_context(write_journal(*this, journal), "nothing was ", verb));
  const auto advance = [&]() -> Result<> {
    TRY(for_each_step(*this, [&](const StepTarget& target) -> Result<> {
      if (!target.step.adds) return {};
      TRY(in_context(hooks.stage(target.step, target.folder, target.staged), target.step.path));
      target.step.new_content =
          TRY(fingerprint_of(target.folder, target.staged, target.step.path, staged_hashes));
      return {};
    }));
    if (hooks.before_swap) TRY(hooks.before_swap());
    TRY(enter_phase(*this, Phase::swapping, journal));
    // The first check avoids most rollbacks. The second is the decisive one, because nothing can
    // open a file that has been moved aside.
    TRY(for_each_step(*this, [&](const StepTarget& target) {
      return check_untouched(target, target.name, force);
    }));
    TRY(for_each_step(*this, swap_in));
    TRY(for_each_step(*this, [&](const StepTarget& target) {
      return check_untouched(target, target.aside, force);
    }));
    return enter_phase(*this, Phase::done, journal);
  };
  const auto outcome = advance();
  if (const auto& hook = outcome ? hooks.after_swap : hooks.before_rollback) hook();
  Notes notes;
  // If this fails, the journal stays for a later recovery.
  const auto finished = finish_or_roll_back(*this, journal, notes);
  if (outcome) return notes;
  const std::string undone =
      notes.empty() ? cat("nothing was ", verb) : "the apply was rolled back in part";
  Error error =
      outcome.error().while_doing(finished ? undone : "the apply is still to be rolled back");
  for (const std::string& note : notes) error.message += "; " + note;
  return fail(std::move(error));
}

Result<Notes> Transaction::recover(const std::string& journal, const std::string& source) {
  Notes notes;
  if (!path_exists(journal)) return notes;
  const auto stored = from_stored<ApplyJournal>(TRY(read_file(journal, kGiB)));
  if (stored && stored->source == source) {
    Transaction transaction{*stored};
    TRY(finish_or_roll_back(transaction, journal, notes));
    return notes;
  }
  TRY(check(rename(journal.c_str(), (journal + kDamagedEnding).c_str()), "move ", journal));
  notes.push_back(
      cat("the journal of an earlier apply, ", journal,
          ", was damaged and has been set aside; that apply may be half done, so review and apply "
          "again; files that it replaced are in ",
          source, " under names like .sandbox-apply-*.old"));
  return notes;
}

}  // namespace sandboxd
