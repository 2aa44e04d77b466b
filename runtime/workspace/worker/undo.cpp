#include "workspace/worker/undo.h"

#include <unistd.h>

#include <cstdio>
#include <ranges>

#include "base/files.h"
#include "base/names.h"
#include "base/tree/copy_file.h"
#include "base/tree/file_time.h"
#include "base/tree/remove_tree.h"
#include "base/tree/tree_usage.h"
#include "store/formats.h"
#include "workspace/layers/baseline.h"
#include "workspace/layers/earlier_baseline.h"
#include "workspace/worker/fingerprint.h"
#include "workspace/worker/manifest.h"
#include "workspace/worker/transaction.h"

namespace sandboxd {

namespace {

// Copies entries with their exact modes, and their owners as far as that is allowed.
struct ExactCopier {
  std::uint64_t most_bytes = UINT64_MAX;
  std::uint64_t bytes = 0;
  std::size_t files = 0;

  Result<> copy(const Folder& from, const std::string& name, const Folder& to,
                const std::string& as, int depth = 0) {
    constexpr std::uint64_t kLeastBytes = 4 * kKiB;
    const auto status = from.status(name);
    if (!status || depth > kDeepestTree)
      return fail(ErrorKind::file_system, name + " is missing, or nests too deeply");
    bytes += std::max(kLeastBytes, static_cast<std::uint64_t>(status->st_blocks) * 512);
    if (bytes > most_bytes) {
      return fail(ErrorKind::resource_limit,
                  cat("it replaces more than max_undo_disk, ", format_size(most_bytes)),
                  "raise that setting");
    }
    ++files;
    TRY(S_ISDIR(status->st_mode) ? to.make_folder(as, S_IRWXU)
                                 : copy_entry(from, name, *status, to, as));
    if (!S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode) && !S_ISFIFO(status->st_mode))
      return {};
    if (S_ISDIR(status->st_mode)) {
      const Folder inside = TRY(from.open_folder(name));
      const Folder made = TRY(to.open_folder(as));
      for (const std::string& child : TRY(inside.names()))
        TRY(copy(inside, child, made, child, depth + 1));
    }
    const Fd made = TRY(to.open_file(as, O_RDONLY | O_NONBLOCK));
    // Under another owner, a setuid file would give away rights that it never had.
    const bool has_owner = fchown(made.get(), status->st_uid, status->st_gid) == 0;
    TRY(check(fchmod(made.get(), status->st_mode & (has_owner ? 07777 : 01777)), "set the mode of ",
              name));
    // Build tools must take a file that is put back for a new one.
    TRY(check(futimens(made.get(), nullptr), "date ", name));
    return files <= kMostSingleSyncs ? check(fsync(made.get()), "sync ", name) : Result<>();
  }

  Result<> sync(const Folder& folder) const {
    return check(files > kMostSingleSyncs ? syncfs(folder.get()) : fsync(folder.get()),
                 "sync the kept files");
  }

  // With more files than this, one syncfs is cheaper than an fsync of each.
  static constexpr std::size_t kMostSingleSyncs = 32;
};

Result<std::uint64_t> keep_replaced_files(const ApplyParams& params,
                                          const ApplyJournal& transaction, Progress& progress) {
  const Folder source = TRY(Folder::open_without_links(transaction.source));
  const Folder files = TRY(Folder::create(params.undo.files()));
  ExactCopier copier{params.most_undo_bytes};
  for (std::size_t number = 0; number < transaction.steps.size(); ++number) {
    const ApplyJournal::Step& step = transaction.steps[number];
    if (!step.removes) continue;
    progress.report([&] { return cat("kept ", count_of(copier.files, "old file"), " for undo"); });
    TRY(copier.copy(TRY(source.open_folder(parent_of(step.path))), name_of(step.path), files,
                    cat(number)));
  }
  TRY(copier.sync(files));
  if (!params.stack.record.is_live())
    TRY(link_tree(params.stack.folder.applied(), params.undo.applied()));
  return copier.bytes;
}

// The steps that take an apply back, less those whose paths are as before it already.
struct Reversal {
  Transaction transaction;
  // The name of the kept entry, by path.
  std::map<std::string, std::string> kept_as;
  std::vector<std::string> conflicts;

  Result<> add(const Folder& source, const ApplyJournal::Step& step, std::size_t number) {
    const auto folder = source.open_folder(parent_of(step.path));
    const std::string name = name_of(step.path);
    if (!step.removes && !step.adds) {
      const auto status = folder ? folder->status(name) : std::nullopt;
      const mode_t mode = status && S_ISDIR(status->st_mode) ? status->st_mode & 07777 : ~mode_t{0};
      if (mode == step.new_mode)
        transaction.steps.push_back(
            {.path = step.path, .old_mode = step.new_mode, .new_mode = step.old_mode});
      if (mode != step.new_mode && mode != step.old_mode) conflicts.push_back(step.path);
      return {};
    }
    const std::string now = folder ? TRY(fingerprint_of(*folder, name)) : "";
    if (now == step.old_content) return {};
    if (now != step.new_content || !folder) {
      conflicts.push_back(step.path);
      return {};
    }
    transaction.steps.push_back(
        {.path = step.path, .removes = step.adds, .adds = step.removes, .old_content = now});
    kept_as[step.path] = cat(number);
    return {};
  }
};

Result<> restore_applied_layer(const UndoParams& params) {
  const std::string applied = params.stack.folder.applied();
  const std::string draft = applied + ".new";
  TRY(remove_tree(draft));
  TRY(link_tree(params.undo.applied(), draft));
  TRY(Folder::create(applied));
  TRY(check(renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, applied.c_str(), RENAME_EXCHANGE),
            "go back to before the apply"));
  return remove_tree(draft);
}

// The folders that are back have new inodes, and must not pass for ones that the user has moved in.
Result<> date_notes(const LayerStack& stack, const Reversal& reversal, const Folder& source,
                    std::int64_t staged_before) {
  Baseline baseline = Baseline::load(stack.folder, stack.record);
  for (auto& [path, note] : baseline.notes) {
    std::string top = path;
    while (!top.empty() && !reversal.kept_as.contains(top)) top = parent_of(top);
    const auto status = S_ISDIR(note.mode) && !top.empty() ? source.status_at(path) : std::nullopt;
    if (!status) continue;
    note.since = staged_before;
    note.inode = status->st_ino;
  }
  return baseline.save(stack.folder.baseline());
}

}  // namespace

Result<> keep_for_undo(const ApplyParams& params, const ApplyJournal& transaction,
                       std::vector<std::string> overwritten, Progress& progress) {
  if (params.undo.path.empty())
    return fail(ErrorKind::resource_limit, "the state's disk is full",
                "make room there, as with sandbox-ctl rm");
  UndoRecord record{.workspace = params.stack.record,
                    .applied = unix_milliseconds(),
                    .overwritten = std::move(overwritten)};
  const auto bytes = keep_replaced_files(params, transaction, progress);
  record.bytes = bytes.value_or(0);
  if (!bytes) {
    record.problem = bytes.error().message;
    TRY(remove_tree(params.undo.files()));
  }
  // Even with no files, since the steps tell a rollback which record to drop.
  TRY(replace_file(params.undo.steps(), to_stored(transaction), Durability::survives_power_cut));
  TRY(replace_file(params.undo.record(), to_stored(record), Durability::survives_power_cut));
  return bytes ? Result<>() : fail(bytes.error());
}

Result<ApplyJournal> read_undo_steps(const UndoFolder& undo) {
  return in_context(from_stored<ApplyJournal>(TRY(read_file(undo.steps(), kGiB))), undo.steps(),
                    " is damaged");
}

Result<Updated> undo_in_source(const UndoParams& params, Progress progress) {
  const LayerStack& stack = params.stack;
  const Folder source = TRY(Transaction::lock(stack.record.source));
  Updated undone{.warnings =
                     TRY(Transaction::recover(stack.folder.apply_journal(), stack.record.source))};
  const ApplyJournal applied = TRY(read_undo_steps(params.undo));
  Reversal reversal;
  for (std::size_t number = applied.steps.size(); number-- > 0;)
    TRY(reversal.add(source, applied.steps[number], number));
  Transaction& transaction = reversal.transaction;
  for (const Transaction::Step& step : std::views::reverse(transaction.steps))
    undone.add(step.path);
  undone.conflicts.assign(reversal.conflicts.rbegin(), reversal.conflicts.rend());
  undone.conflicts.resize(std::min(undone.conflicts.size(), kMostListed));
  if (!undone.conflicts.empty() || params.only_checks) return undone;

  // This comes first, since it does no harm if the rest fails.
  if (!stack.record.is_live()) TRY(restore_applied_layer(params));
  transaction.source = stack.record.source;
  transaction.token = random_id("sandbox-apply");
  const Folder files = TRY(Folder::open(params.undo.files()));
  // The transaction syncs all that is staged.
  ExactCopier copier{.files = ExactCopier::kMostSingleSyncs};
  const auto stage = [&](const Transaction::Step& step, const Folder& folder,
                         const std::string& as) {
    progress.report([&] { return "putting back " + step.path; });
    return copier.copy(files, reversal.kept_as.at(step.path), folder, as);
  };
  std::int64_t staged_before = 0;
  const auto note_time = [&] {
    staged_before = next_file_time();
    return Result<>();
  };
  const auto settle_baseline = [&] {
    if (!stack.record.is_live()) return;
    best_effort(date_notes(stack, reversal, source, staged_before));
    best_effort(drop_earlier_baseline(stack.folder));
  };
  auto notes = transaction.run(
      stack.folder.apply_journal(), false,
      {.stage = stage, .before_swap = note_time, .after_swap = settle_baseline}, "undone");
  if (!notes && notes.error().kind == ErrorKind::conflict)
    notes.error().remedy = "undo again when nothing is writing there";
  std::ranges::move(TRY(std::move(notes)), std::back_inserter(undone.warnings));
  return undone;
}

}  // namespace sandboxd
