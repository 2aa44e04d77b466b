#include "workspace/worker/clone.h"

#include <sodium/crypto_shorthash.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <ranges>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "base/process/parallel.h"
#include "base/tree/copy_file.h"
#include "base/tree/file_time.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/remove_tree.h"
#include "store/base_store.h"
#include "workspace/worker/source_scan.h"

namespace sandboxd {
namespace {

constexpr std::size_t kFilesInBatch = 128;
constexpr std::uint64_t kBlock = 4 * kKiB;
// ctime advances in ticks, so an entry newer than this could change again and keep its ctime.
constexpr std::int64_t kRacyWindowNanoseconds = 20'000'000;

// A hash that identifies one version of one path. A base stores the sorted stamps of the files that
// it was copied from.
using Stamp = std::uint64_t;

Stamp stamp_of(const std::string& path, const struct stat& status) {
  const std::string text = cat(path, '\0', status.st_ino, ' ', status.st_size, ' ',
                               nanoseconds_of(status.st_ctim), ' ', nanoseconds_of(status.st_mtim));
  constexpr std::array<unsigned char, crypto_shorthash_KEYBYTES> kKey{};
  Stamp stamp = 0;
  crypto_shorthash(reinterpret_cast<unsigned char*>(&stamp),
                   reinterpret_cast<const unsigned char*>(text.data()), text.size(), kKey.data());
  return stamp;
}

std::vector<Stamp> read_stamps(const std::string& base) {
  const std::string bytes = base.empty() ? "" : read_file(base + "/stamps", kGiB).value_or("");
  std::vector<Stamp> stamps(bytes.size() / sizeof(Stamp));
  bytes.copy(reinterpret_cast<char*>(stamps.data()), stamps.size() * sizeof(Stamp));
  return stamps;
}

class Cloner {
 public:
  Cloner(const CloneParams& params, const std::function<Result<>(std::string)>& report)
      : params_(params), report_(report) {}

  Result<Cloned> run() && {
    source_ = TRY(Folder::open_without_links(params_.source));
    levels_ = TRY(scan_source(source_, params_.skipped));
    result_.is_layer = keep_only_what_changed(read_stamps(params_.earlier_base));
    result_.is_unchanged = !levels_[0][0].wanted;
    if (result_.is_unchanged) return std::move(result_);

    target_ = TRY(Folder::create(tree_of_base(params_.base)));
    TRY(check_disk_space());
    for (const auto& level : levels_)
      TRY(for_each_wanted(level, [&](const Listing& listing) { return make_folder(listing); }));
    TRY(in_parallel(batches_.size(),
                    [&](std::size_t number) { return copy_batch(batches_[number]); }));
    for (const auto& level : std::views::reverse(levels_)) {
      TRY(for_each_wanted(level, [&](const Listing& listing) -> Result<> {
        return copy_mode_and_times(listing.status, TRY(target_.open_folder(listing.path)).get());
      }));
    }
    if (!result_.is_layer) TRY(write_stamps());
    if (!unreadable_.empty()) {
      result_.warnings.push_back(cat(count_of(unreadable_.size(), "unreadable path"),
                                     " could not be cloned, such as ", *unreadable_.begin()));
    }
    return std::move(result_);
  }

 private:
  struct Batch {
    const Listing* listing;
    std::span<const Listing::Item> files;
  };

  static Result<> for_each_wanted(const std::vector<Listing>& level, const auto& work) {
    return in_parallel(level.size(), [&](std::size_t number) {
      return level[number].wanted ? work(level[number]) : Result<>();
    });
  }

  // Returns false, and drops nothing, if so much has changed that a full new copy is better.
  bool keep_only_what_changed(const std::vector<Stamp>& stamps) {
    if (stamps.empty()) return false;
    const auto is_known = [&](const std::string& path, const struct stat& status) {
      return std::ranges::binary_search(stamps, stamp_of(path, status));
    };
    Levels changed;
    std::size_t count = 0;
    for (const auto& level : levels_) {
      changed.emplace_back(level.size());
      best_effort(in_parallel(level.size(), [&](std::size_t number) {
        const Listing& whole = level[number];
        Listing& part = changed.back()[number] = {whole.path, whole.status, whole.parent};
        std::ranges::copy_if(whole.files, std::back_inserter(part.files), [&](const auto& file) {
          return !is_known(join_path(whole.path, file.name), file.status);
        });
        part.wanted = !part.files.empty() || !is_known(whole.path, whole.status);
        return Result<>();
      }));
      for (const Listing& part : changed.back()) count += part.files.size();
    }
    if (count > stamps.size() / 2) return false;
    for (std::size_t depth = changed.size() - 1; depth > 0; --depth) {
      for (const Listing& part : changed[depth])
        changed[depth - 1][part.parent].wanted |= part.wanted;
    }
    whole_ = std::exchange(levels_, std::move(changed));
    return true;
  }

  Result<> check_disk_space() {
    for (const Listing& listing : std::views::join(levels_)) {
      if (listing.wanted) result_.bytes += kBlock;
      if (listing.is_unreadable) unreadable_.insert(listing.path);
      for (const auto& file : listing.files)
        result_.bytes += static_cast<std::uint64_t>(file.status.st_blocks) * 512;
      for (std::span rest(listing.files); !rest.empty();
           rest = rest.subspan(batches_.back().files.size())) {
        batches_.push_back({&listing, rest.first(std::min(rest.size(), kFilesInBatch))});
      }
      total_files_ += listing.files.size();
    }
    struct statvfs space{};
    TRY(check(fstatvfs(target_.get(), &space), "measure the free disk"));
    const std::string need =
        cat("a clone of ", params_.source, " needs ", format_size(result_.bytes));
    if (const std::uint64_t free = space.f_bavail * space.f_frsize; result_.bytes > free) {
      return fail(ErrorKind::resource_limit,
                  cat(need, ", and the disk has ", format_size(free), " free"),
                  "use a live workspace, or free some space");
    }
    if (result_.bytes <= params_.most_bytes) return {};
    return fail(ErrorKind::resource_limit,
                cat(need, ", and max_total_disk leaves ", format_size(params_.most_bytes)),
                "use a live workspace, remove workspaces, or raise that setting");
  }

  Result<> make_folder(const Listing& listing) {
    if (!listing.path.empty())
      TRY(TRY(target_.open_folder(parent_of(listing.path)))
              .make_folder(name_of(listing.path), S_IRWXU));
    return result_.is_layer ? mark_deletions(listing) : Result<>();
  }

  Result<> mark_deletions(const Listing& listing) {
    const auto earlier =
        Folder::open_without_links(join_path(tree_of_base(params_.earlier_base), listing.path));
    if (!earlier) return {};
    const std::size_t depth = split(listing.path, '/').size();
    const Listing& whole =
        whole_[depth][static_cast<std::size_t>(&listing - levels_[depth].data())];
    std::set<std::string_view> present;
    for (const auto* items : {&whole.files, &whole.folders}) {
      for (const Listing::Item& item : *items) present.insert(item.name);
    }
    const Folder folder = TRY(target_.open_folder(listing.path));
    for (const std::string& name : TRY(earlier->names())) {
      if (!present.contains(name)) TRY(make_whiteout(folder, name));
    }
    return {};
  }

  Result<> copy_batch(const Batch& batch) {
    const std::string& path = batch.listing->path;
    const auto from = source_.open_folder(path);
    const Folder to = TRY(target_.open_folder(path));
    for (const auto& [name, status] : batch.files) {
      const auto copied = from ? copy_entry(*from, name, status, to, name) : fail(from.error());
      if (copied) continue;
      const int reason = copied.error().error_number;
      if (reason != EACCES && reason != ENOENT)
        return in_context(copied, join_path(params_.source, path));
      // Add a whiteout, so that the earlier base's version does not show through.
      if (result_.is_layer) TRY(make_whiteout(to, name));
      const std::scoped_lock lock(mutex_);
      if (reason == EACCES) unreadable_.insert(join_path(path, name));
    }
    const std::scoped_lock lock(mutex_);
    copied_files_ += batch.files.size();
    if (Clock::now() < next_report_) return {};
    next_report_ = Clock::now() + std::chrono::seconds(1);
    return report_(cat("cloned ", copied_files_, " of ", total_files_, " files"));
  }

  Result<> write_stamps() const {
    std::vector<Stamp> stamps;
    const auto add = [&](const std::string& path, const struct stat& status) {
      if (!may_have_changed_since(status, started_ - kRacyWindowNanoseconds) &&
          !unreadable_.contains(path))
        stamps.push_back(stamp_of(path, status));
    };
    for (const Listing& listing : std::views::join(levels_)) {
      add(listing.path, listing.status);
      for (const auto& [name, status] : listing.files) add(join_path(listing.path, name), status);
    }
    std::ranges::sort(stamps);
    return replace_file(
        params_.base + "/stamps",
        {reinterpret_cast<const char*>(stamps.data()), stamps.size() * sizeof(Stamp)},
        Durability::survives_crash);
  }

  const CloneParams& params_;
  const std::function<Result<>(std::string)>& report_;
  std::int64_t started_ = unix_nanoseconds();
  Folder source_;
  Folder target_;
  // `levels_` lists what to copy. For a layer, `whole_` lists the entire source, at the same
  // indexes.
  Levels levels_;
  Levels whole_;
  std::vector<Batch> batches_;
  std::size_t total_files_ = 0;
  Cloned result_;

  std::mutex mutex_;
  std::set<std::string> unreadable_;
  std::size_t copied_files_ = 0;
  Clock::time_point next_report_ = Clock::now() + std::chrono::seconds(1);
};

}  // namespace

Result<Cloned> clone_source(const CloneParams& params,
                            const std::function<Result<>(std::string)>& report) {
  return Cloner(params, report).run();
}

}  // namespace sandboxd
