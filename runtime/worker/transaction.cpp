#include "worker/transaction.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "base/tree_usage.h"
#include "wire/codec.h"
#include "worker/fingerprint.h"
#include "workspace/store.h"

namespace sandboxd {
namespace {

using Phase = Transaction::Phase;
using Notes = Transaction::Notes;

constexpr std::chrono::seconds kLockPatience{30};
// For a program that is in the middle of a save.
constexpr std::chrono::seconds kWriterPatience{1};
constexpr std::size_t kMostNotes = 30;

// Where one step acts.
struct Place {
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

  [[nodiscard]] bool outlast_writers(const std::string& entry) const {
    const Clock::time_point deadline = Clock::now() + kWriterPatience;
    while (is_open_for_writing(folder, entry)) {
      if (Clock::now() > deadline) return false;
      std::this_thread::sleep_for(Millis(1));
    }
    return true;
  }

  Result<> move(const std::string& from, const std::string& to) const {
    int status = renameat2(folder.get(), from.c_str(), folder.get(), to.c_str(), RENAME_NOREPLACE);
    // NFS knows no such flag.
    if (status < 0 && errno == EINVAL && !has(to))
      status = renameat(folder.get(), from.c_str(), folder.get(), to.c_str());
    return check(status, "move ", step.path);
  }

  // Puts `incoming` in the place of what is at `name`, which becomes `outgoing`. The name is never
  // empty meanwhile, where the file system can exchange: a program that appends would start afresh.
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

Place place_of(Transaction& transaction, std::size_t number, const Folder& folder) {
  Transaction::Step& step = transaction.steps[number];
  const std::string stem = cat('.', transaction.token, '-', number);
  return {step, folder, name_of(step.path), stem + ".new", stem + ".old"};
}

bool is_gone(const Result<Folder>& folder) {
  const int problem = folder ? 0 : folder.error().error_number;
  return problem == ENOENT || problem == ENOTDIR || problem == ELOOP;
}

Result<> at_each_place(Transaction& transaction, const auto& act) {
  const Folder top = TRY(Folder::open_without_links(transaction.source));
  for (std::size_t number = 0; number < transaction.steps.size(); ++number) {
    const std::string path = parent_of(transaction.steps[number].path);
    auto folder = top.open_folder(path);
    if (is_gone(folder)) return changed_during_apply(path);
    TRY(act(place_of(transaction, number, TRY(std::move(folder)))));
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

// The last step comes first. It follows a folder that the user has moved, with our files in it.
Result<> back_at_each_place(Transaction& transaction, Notes& notes, const auto& act) {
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
      TRY(act(place_of(transaction, number, TRY(std::move(folder)))));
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

Result<> write_journal(const Transaction& transaction, const std::string& journal) {
  auto written = replace_file(journal, encode_record(transaction), Durability::survives_power_cut);
  if (!written && written.error().kind == ErrorKind::resource_limit)
    written.error().remedy =
        "make room on that disk, as with sandbox-ctl rm, or use sandbox-ctl cp";
  return written;
}

// A phase is recorded only when all that came before it is on disk.
Result<> enter_phase(Transaction& transaction, Phase phase, const std::string& journal) {
  TRY(check(syncfs(TRY(Folder::open_without_links(transaction.source)).get()), "sync ",
            transaction.source));
  Transaction next = transaction;
  next.phase = phase;
  TRY(write_journal(next, journal));
  transaction.phase = phase;
  return {};
}

// `entry` is where the old version is now.
Result<> check_untouched(const Place& place, const std::string& entry, bool force) {
  if (!place.step.removes) return {};
  if (!force && !place.outlast_writers(entry)) {
    return fail(ErrorKind::conflict, "another program is writing to " + place.step.path,
                "end it and apply again, or add --force to keep its file under another name");
  }
  if (!place.holds(entry, place.step.old_content)) return changed_during_apply(place.step.path);
  return {};
}

Result<> swap_in(const Place& place) {
  const Transaction::Step& step = place.step;
  if (!step.removes && !step.adds) return place.set_mode(step.new_mode);
  Result<> moved;
  if (step.removes && step.adds) {
    moved = place.replace(place.staged, place.aside);
  } else {
    moved = step.adds ? place.move(place.staged, place.name) : place.move(place.name, place.aside);
  }
  if (!moved && (moved.error().error_number == EEXIST || moved.error().error_number == ENOENT))
    return changed_during_apply(step.path);
  return moved;
}

// A crash within Place::replace leaves one version under the other's temporary name.
Result<> finish_exchange(const Place& place) {
  const Transaction::Step& step = place.step;
  if (!step.removes || step.new_content.empty() ||
      place.has(place.staged) == place.has(place.aside))
    return {};
  const std::string& entry = place.has(place.staged) ? place.staged : place.aside;
  const std::string& proper = place.holds(entry, step.new_content) ? place.staged : place.aside;
  return entry == proper ? Result<>() : place.move(entry, proper);
}

Result<> swap_out(const Place& place, std::int64_t staged_at, Notes& notes) {
  const Transaction::Step& step = place.step;
  if (!step.removes && !step.adds)
    return place.folder.open_folder(place.name) ? place.set_mode(step.old_mode) : Result<>();
  TRY(finish_exchange(place));
  const auto is_as_staged = [&](const std::string& entry) {
    if (!step.new_content.empty())
      return place.outlast_writers(entry) && place.holds(entry, step.new_content);
    const auto status = place.folder.status(entry);
    return status && nanoseconds_of(status->st_mtim) <= staged_at;
  };
  const bool is_aside = place.has(place.aside);
  if (!place.has(place.name)) return is_aside ? place.move(place.aside, place.name) : Result<>();
  const bool was_swapped_in = step.adds && !place.has(place.staged);
  if (was_swapped_in && is_as_staged(place.name)) {
    TRY(is_aside ? place.replace(place.aside, place.staged) : place.move(place.name, place.staged));
    return is_as_staged(place.staged) ? Result<>()
                                      : place.keep(place.staged, ".during-apply", notes);
  }
  // The user has written here since the swap. Neither version is lost.
  if (is_aside) return place.keep(place.aside, ".before-apply", notes);
  if (was_swapped_in && notes.size() < kMostNotes)
    notes.push_back(step.path + " was edited during an apply, so it stays as it is");
  return {};
}

Result<> conclude(Transaction& transaction, const std::string& journal, Notes& notes) {
  if (transaction.phase == Phase::swapping) {
    TRY(back_at_each_place(transaction, notes, [&](const Place& place) {
      return swap_out(place, transaction.staged_at, notes);
    }));
    TRY(enter_phase(transaction, Phase::staging, journal));
  }
  TRY(back_at_each_place(transaction, notes, [&](const Place& place) -> Result<> {
    if (transaction.phase == Phase::done && place.has(place.aside)) {
      const std::string& expected = place.step.old_content;
      if (is_open_for_writing(place.folder, place.aside) ||
          (!expected.empty() && !place.holds(place.aside, expected)))
        return place.keep(place.aside, ".before-apply", notes);
      // Under its own name, what a crash leaves of a folder would look like an edit of the user's.
      TRY(place.move(place.aside, place.staged));
    }
    return remove_tree(place.folder, place.staged);
  }));
  return remove_tree(journal);
}

}  // namespace

Failure changed_during_apply(const std::string& path) {
  return fail(ErrorKind::conflict, path + " was changed during the apply", "review it again");
}

Result<Folder> Transaction::lock(const std::string& source) {
  Folder folder = TRY(Folder::open_without_links(source));
  for (const Clock::time_point deadline = Clock::now() + kLockPatience;
       flock(folder.get(), LOCK_EX | LOCK_NB) < 0;) {
    if (errno != EWOULDBLOCK) return fail_errno("lock ", source);
    if (Clock::now() > deadline) {
      return fail(ErrorKind::conflict,
                  cat("another apply, or another program, has held a lock on ", source, " for ",
                      format_duration(kLockPatience)),
                  "apply again when it has ended");
    }
    std::this_thread::sleep_for(Millis(2));
  }
  return folder;
}

Result<> Transaction::fingerprint_source() {
  return at_each_place(*this, [](const Place& place) -> Result<> {
    if (!place.step.removes) return {};
    place.step.old_content =
        TRY(in_context(fingerprint_of(place.folder, place.name), place.step.path));
    if (place.step.old_content.empty()) return changed_during_apply(place.step.path);
    return {};
  });
}

Result<Notes> Transaction::run(const std::string& journal, bool force, const Stage& stage) {
  TRY(at_each_place(*this, [](const Place& place) -> Result<> {
    place.step.folder_inode = TRY(stat_of(place.folder.get())).st_ino;
    return {};
  }));
  TRY(in_context(write_journal(*this, journal), "nothing was applied"));
  const auto advance = [&]() -> Result<> {
    TRY(at_each_place(*this, [&](const Place& place) -> Result<> {
      if (!place.step.adds) return {};
      TRY(in_context(stage(place.step, place.folder, place.staged), place.step.path));
      place.step.new_content = TRY(fingerprint_of(place.folder, place.staged));
      return {};
    }));
    TRY(enter_phase(*this, Phase::swapping, journal));
    // The first check spares most rollbacks. The second decides, since nothing can open a file that
    // has been moved aside.
    TRY(at_each_place(
        *this, [&](const Place& place) { return check_untouched(place, place.name, force); }));
    TRY(at_each_place(*this, swap_in));
    TRY(at_each_place(
        *this, [&](const Place& place) { return check_untouched(place, place.aside, force); }));
    return enter_phase(*this, Phase::done, journal);
  };
  const auto outcome = advance();
  Notes notes;
  // If this fails, the journal stays for a later recovery.
  const auto concluded = conclude(*this, journal, notes);
  if (outcome) return notes;
  const char* undone = notes.empty() ? "nothing was applied" : "the apply was rolled back in part";
  Error error =
      outcome.error().while_doing(concluded ? undone : "the apply is still to be rolled back");
  for (const std::string& note : notes) error.message += "; " + note;
  return fail(std::move(error));
}

Result<Notes> Transaction::recover(const std::string& journal, const std::string& source) {
  Notes notes;
  if (!path_exists(journal)) return notes;
  auto transaction = decode_record<Transaction>(TRY(read_file(journal, kGiB)));
  if (transaction && transaction->source == source) {
    TRY(conclude(*transaction, journal, notes));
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
