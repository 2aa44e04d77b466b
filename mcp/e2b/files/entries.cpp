#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/chunk.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "base/units.h"
#include "mcp/e2b/files/operations.h"

namespace sandboxd::e2b::files {
namespace {

constexpr std::size_t kMostEntries = 100'000;

std::string permissions_of(mode_t mode) {
  std::string text = S_ISDIR(mode) ? "d" : "-";
  if (S_ISLNK(mode)) text = "L";
  for (unsigned bit = 0; bit < 9; ++bit)
    text += (mode & (0400U >> bit)) != 0 ? "rwx"[bit % 3] : '-';
  return text;
}

// No other id is mapped in a sandbox.
const char* name_of_id(unsigned id, unsigned own) {
  if (id != own) return "nobody";
  return id == 0 ? "root" : "user";
}

Result<Json> entry_at(const std::string& path) {
  struct stat status{};
  TRY(check(lstat(path.c_str(), &status), "cannot find ", path));
  const char* type = S_ISDIR(status.st_mode) ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE";
  Json entry{{"name", name_of(path)},
             {"path", path},
             {"type", S_ISLNK(status.st_mode) ? "FILE_TYPE_SYMLINK" : type},
             {"size", cat(status.st_size)},
             {"mode", status.st_mode & ACCESSPERMS},
             {"permissions", permissions_of(status.st_mode)},
             {"owner", name_of_id(status.st_uid, getuid())},
             {"group", name_of_id(status.st_gid, getgid())},
             {"modifiedTime", format_exact_time(nanoseconds_of(status.st_mtim) / 1'000'000)}};
  if (S_ISLNK(status.st_mode)) entry["symlinkTarget"] = real_path(path).value_or(link_target(path));
  return entry;
}

Result<> list_into(Json& entries, const std::string& path, std::uint64_t depth) {
  const Folder folder(TRY(open_file(path, O_RDONLY | O_DIRECTORY)));
  for (const std::string& name : TRY(folder.sorted_names())) {
    const std::string inner = join_path(path, name);
    auto entry = entry_at(inner);
    // It has been removed meanwhile.
    if (!entry && entry.error().error_number == ENOENT) continue;
    entries.push_back(TRY(std::move(entry)));
    if (entries.size() > kMostEntries)
      return invalid(cat("a listing may have ", kMostEntries, " entries"), "ask for less depth");
    if (depth > 1 && entries.back()["type"] == "FILE_TYPE_DIRECTORY")
      TRY(list_into(entries, inner, depth - 1));
  }
  return {};
}

bool is_folder(const std::string& path) { return path_exists(path + "/."); }

Result<Json> list_folder(const std::string& path, const Json& message) {
  if (path_exists(path) && !is_folder(path)) return invalid(path + " is not a folder");
  Json entries = Json::array();
  TRY(list_into(entries, path, unsigned_value(member(message, "depth")).value_or(1)));
  return Json{{"entries", std::move(entries)}};
}

Result<> make_new_folder(const std::string& path) {
  if (is_folder(path)) return fail_with_errno(EEXIST, "cannot create " + path);
  return make_folders(path);
}

Result<> move_entry(const std::string& source, const std::string& destination) {
  TRY(entry_at(source));
  TRY(make_folders(parent_of(destination)));
  if (std::rename(source.c_str(), destination.c_str()) == 0) return {};
  const Error error = fail_errno("cannot move ", source, " to ", destination).error();
  return fail(error.error_number == EXDEV ? error.with_remedy("run mv, which copies it") : error);
}

Result<> remove_entry(const std::string& path) {
  if (!entry_at(path) && errno == ENOENT) return {};
  return remove_tree(Folder(TRY(open_file(parent_of(path), O_RDONLY | O_DIRECTORY))),
                     name_of(path));
}

}  // namespace

Result<std::string> path_in(const Json& message, const char* name) {
  const std::string path = text_member(message, name);
  if (path.contains('\0')) return invalid("a path cannot hold a NUL byte");
  const std::string home = TRY(current_folder());
  return absolute_path(expand_home(path, home), home);
}

Result<> make_folders(const std::string& path) {
  if (is_folder(path)) return {};
  TRY(make_folders(parent_of(path)));
  if (mkdir(path.c_str(), ACCESSPERMS) == 0) return {};
  if (errno != EEXIST) return fail_errno("cannot create ", path);
  return is_folder(path) ? Result<>() : invalid(path + " is not a folder");
}

Result<Json> serve_call(const std::string& method, const Json& message) {
  const char* subject = method == "Move" ? "destination" : "path";
  const std::string path = TRY(path_in(message, subject));
  if (method == "ListDir") return list_folder(path, message);
  // An empty path means the home folder, which is more likely a slip than a wish to lose it.
  if (method != "Stat" && text_member(message, subject).empty())
    return invalid(cat("the ", subject, " is empty"));
  if (method == "Remove") {
    TRY(remove_entry(path));
    return Json::object();
  }
  if (method == "MakeDir") TRY(make_new_folder(path));
  if (method == "Move") TRY(move_entry(TRY(path_in(message, "source")), path));
  return Json{{"entry", TRY(entry_at(path))}};
}

Result<> read_content(const Json& message) {
  const std::string path = TRY(path_in(message, "path"));
  const Fd file = TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  const mode_t mode = TRY(stat_of(file.get())).st_mode;
  if (!S_ISREG(mode))
    return invalid(path + (S_ISDIR(mode) ? " is a folder" : " is not a regular file"));
  const std::span<char> chunk = chunk_buffer();
  while (const ssize_t count = read(file.get(), chunk.data(), chunk.size())) {
    TRY(check(count, "read ", path));
    TRY(write_all(STDOUT_FILENO, {chunk.data(), static_cast<std::size_t>(count)}));
  }
  return {};
}

}  // namespace sandboxd::e2b::files
