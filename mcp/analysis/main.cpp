// sandbox-analyze: describes the project in the current folder, as JSON. It runs as a workload,
// because all that it reads is untrusted.

#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "mcp/analysis/contents.h"
#include "mcp/analysis/report.h"
#include "mcp/analysis/walk.h"

namespace sandboxd::analysis {
namespace {

constexpr std::size_t kLargestCache = 256 * kMiB;

struct Options {
  std::string cache_folder;
  // Normalised, and relative to the project's top folder.
  std::string path;
  Question question;
};

Result<> set_option(const std::string& name, const std::string& value, Options& options) {
  const std::string quoted = cat('\'', value.substr(0, 200), '\'');
  if (name == "--cache") {
    options.cache_folder = absolute_path(value, TRY(current_folder()));
  } else if (name == "--about") {
    options.question.about = value;
  } else if (name == "--detail") {
    if (std::ranges::count(kParts, value) == 0) {
      return invalid("there is no part " + quoted,
                     suggest(value, kParts, "the parts are " + join(kParts, ", ")));
    }
    options.question.detail = value;
  } else if (name == "--offset") {
    const auto offset = parse_number<std::size_t>(value);
    if (!offset) return invalid(quoted + " is not an offset", "give the last next_offset");
    options.question.offset = *offset;
  } else if (name == "--path") {
    const std::string top = TRY(current_folder());
    const std::string path = absolute_path(value, top);
    if (!is_within(path, top))
      return invalid(quoted + " is outside the project", "give a folder in it");
    options.path = relative_to(path, top);
  } else {
    return invalid("unknown option " + name.substr(0, 200),
                   "the options are --cache, --detail, --path, --offset, --about and --whole");
  }
  return {};
}

Result<Options> parse_options(std::span<char*> words) {
  Options options;
  for (std::size_t index = 1; index < words.size(); ++index) {
    const std::string name = words[index];
    if (name == "--whole") {
      options.question.whole = true;
    } else if (++index == words.size()) {
      return invalid(name.substr(0, 200) + " has no value", "give each option one");
    } else {
      TRY(set_option(name, words[index], options));
    }
  }
  if (options.question.offset > 0 && options.question.detail.empty())
    return invalid("an offset pages through one part", "name the part too");
  return options;
}

// The workload may have replaced the cache with anything, so reading it must not block or fail.
std::string read_cache(const std::string& path) {
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
  const auto status = file ? stat_of(file->get()) : fail(file.error());
  if (!status || !S_ISREG(status->st_mode) || std::cmp_greater(status->st_size, kLargestCache))
    return "";
  std::string bytes(static_cast<std::size_t>(status->st_size), '\0');
  return read(file->get(), bytes.data(), bytes.size()) == status->st_size ? std::move(bytes) : "";
}

Result<> write_cache(const std::string& path, const Cache::Update& update) {
  TRY(Folder::create(parent_of(path)));
  if (!update.are_added) return replace_file(path, update.bytes, Durability::survives_crash);
  const Fd file = TRY(open_file(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOFOLLOW));
  return write_all(file.get(), update.bytes);
}

Result<> analyse(const Options& options, Codebase& codebase) {
  codebase.languages = TRY(Languages::load());
  codebase.rules = TRY(load_rules());
  const Folder top = TRY(Folder::open("."));
  const std::int64_t walk_time = unix_nanoseconds();
  auto tree = walk_tree(
      top, options.path, [&](const File& file) { return may_be_read(codebase.languages, file); },
      codebase.warnings);
  if (!tree) return invalid(tree.error().message, "give a folder of the project, and not a link");
  codebase.tree = *std::move(tree);

  const bool cached = !options.cache_folder.empty();
  const std::string cache_path = join_path(options.cache_folder, "analysis.cache");
  const Cache cache(cached ? read_cache(cache_path) : "", codebase.languages);
  codebase.files_read =
      TRY(fill_contents(top, codebase.languages, cache, codebase.tree, codebase.warnings));
  codebase.manifests =
      read_manifests(codebase.tree, codebase.rules.foreign_folders, codebase.warnings);
  codebase.graph = build_import_graph(codebase.tree, codebase.manifests);
  codebase.projects = find_projects(codebase.rules, codebase.as_subject());
  TRY(write_all(STDOUT_FILENO, report(codebase, options.question) + "\n"));

  // A failed cache write only makes the next run slower.
  if (cached && codebase.files_read + codebase.files_tagged > 0)
    best_effort(write_cache(cache_path, cache.update_for(codebase.tree, walk_time)));
  return {};
}

int report_error(const Error& error) {
  const Json answer{{"error", {{"message", error.message}, {"hint", error.remedy}}}};
  best_effort(write_all(STDOUT_FILENO, dump_json(answer) + "\n"));
  return error.kind == ErrorKind::invalid_argument ? 2 : 1;
}

}  // namespace

}  // namespace sandboxd::analysis

int main(int count, char** arguments) {
  using namespace sandboxd::analysis;
  // If the cache exceeds the file size limit, the write should fail without killing the process.
  sandboxd::best_effort(std::signal(SIGXFSZ, SIG_IGN));
  Codebase codebase;
  const auto options = parse_options({arguments, static_cast<std::size_t>(count)});
  const auto outcome = options ? analyse(*options, codebase) : sandboxd::fail(options.error());
  // _exit skips the destructors. Freeing a large tree would take much of a cached run's time.
  _exit(outcome ? 0 : report_error(outcome.error()));
}
