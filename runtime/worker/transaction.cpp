#include "worker/transaction.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "wire/codec.h"

namespace sandboxd {
namespace {

using Phase = Transaction::Phase;

// Where one step acts.
struct Place {
  const Transaction::Step& step;
  const Folder& folder;
  std::string name;
  std::string staged;
  std::string aside;

  Result<> move(const std::string& from, const std::string& to) const {
    int status = renameat2(folder.get(), from.c_str(), folder.get(), to.c_str(), RENAME_NOREPLACE);
    // NFS knows no such flag.
    if (status < 0 && errno == EINVAL && !folder.status(to))
      status = renameat(folder.get(), from.c_str(), folder.get(), to.c_str());
    return check(status, "move ", step.path);
  }

  Result<> set_mode(mode_t mode) const {
    return check(fchmod(TRY(folder.open_folder(name)).get(), mode), "set the mode of ", step.path);
  }
};

Result<> at_each_place(const Transaction& transaction, bool backwards, const auto& act) {
  const Folder top = TRY(Folder::open_without_links(transaction.source));
  const std::size_t count = transaction.steps.size();
  for (std::size_t done = 0; done < count; ++done) {
    const std::size_t number = backwards ? count - 1 - done : done;
    const Transaction::Step& step = transaction.steps[number];
    const auto folder = top.open_folder(parent_of(step.path));
    // The user has removed the folder, and our files with it.
    if (backwards && !folder && folder.error().error_number == ENOENT) continue;
    const std::string stem = cat('.', transaction.token, '-', number);
    if (!folder) return fail(folder.error());
    TRY(act(Place{step, *folder, name_of(step.path), stem + ".new", stem + ".old"}));
  }
  return {};
}

// A phase is recorded only when all that came before it is on disk.
Result<> enter_phase(Transaction& transaction, Phase phase, const std::string& journal) {
  TRY(check(syncfs(TRY(Folder::open_without_links(transaction.source)).get()), "sync ",
            transaction.source));
  Transaction next = transaction;
  next.phase = phase;
  TRY(replace_file(journal, encode_record(next), Durability::survives_power_cut));
  transaction.phase = phase;
  return {};
}

bool has_changed_since(std::int64_t time, const Folder& folder, const std::string& name) {
  const auto status = folder.status(name);
  if (!status || nanoseconds_of(status->st_ctim) > time) return true;
  const auto inside = S_ISDIR(status->st_mode) ? folder.open_folder(name) : invalid("");
  return inside && std::ranges::any_of(inside->readable_names(), [&](const std::string& child) {
           return has_changed_since(time, *inside, child);
         });
}

Result<> swap_in(const Place& place) {
  if (place.step.removes) TRY(place.move(place.name, place.aside));
  if (place.step.adds) TRY(place.move(place.staged, place.name));
  return place.step.removes || place.step.adds ? Result<>() : place.set_mode(place.step.new_mode);
}

Result<> swap_out(const Place& place, std::int64_t staged_at) {
  const auto current = place.folder.status(place.name);
  if (!place.step.removes && !place.step.adds)
    return current ? place.set_mode(place.step.old_mode) : Result<>();
  const bool is_aside = place.folder.status(place.aside).has_value();
  const bool is_ours = current && place.step.adds && !place.folder.status(place.staged);
  if (is_ours && nanoseconds_of(current->st_mtim) <= staged_at) {
    TRY(place.move(place.name, place.staged));
  } else if (current && is_aside) {
    // The user has written here since the crash. Neither version is lost.
    return place.move(place.aside, place.name + ".before-apply");
  }
  return is_aside ? place.move(place.aside, place.name) : Result<>();
}

Result<> conclude(Transaction& transaction, const std::string& journal) {
  if (transaction.phase == Phase::swapping) {
    TRY(at_each_place(transaction, true,
                      [&](const Place& place) { return swap_out(place, transaction.staged_at); }));
    TRY(enter_phase(transaction, Phase::staging, journal));
  }
  TRY(at_each_place(transaction, true, [&](const Place& place) {
    return remove_tree(place.folder, transaction.phase == Phase::done ? place.aside : place.staged);
  }));
  return remove_tree(journal);
}

}  // namespace

Result<> Transaction::run(const std::string& journal, std::int64_t planned_at, const Stage& stage) {
  TRY(replace_file(journal, encode_record(*this), Durability::survives_power_cut));
  const auto advance = [&]() -> Result<> {
    TRY(at_each_place(*this, false, [&](const Place& place) {
      return place.step.adds
                 ? in_context(stage(place.step, place.folder, place.staged), place.step.path)
                 : Result<>();
    }));
    staged_at = unix_nanoseconds();
    TRY(enter_phase(*this, Phase::swapping, journal));
    TRY(at_each_place(*this, false, [&](const Place& place) -> Result<> {
      if (!place.step.removes || !has_changed_since(planned_at, place.folder, place.name))
        return {};
      return fail(ErrorKind::conflict, place.step.path + " was changed during the apply",
                  "review it again");
    }));
    TRY(at_each_place(*this, false, swap_in));
    return enter_phase(*this, Phase::done, journal);
  };
  const auto outcome = advance();
  // If this fails, the journal stays for a later recovery.
  const auto concluded = conclude(*this, journal);
  if (outcome) return {};
  return fail(outcome.error().while_doing(concluded ? "nothing was applied"
                                                    : "the apply is still to be rolled back"));
}

Result<> Transaction::recover(const std::string& journal) {
  if (!path_exists(journal)) return {};
  auto transaction =
      TRY(in_context(decode_record<Transaction>(TRY(read_file(journal, kGiB))), journal));
  return conclude(transaction, journal);
}

}  // namespace sandboxd
