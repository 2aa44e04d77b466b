#include <deque>

#include "base/encoding.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/pattern.h"
#include "base/tree/tree_usage.h"
#include "git/ignore_rules.h"
#include "sandbox/files/operations.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLongestExcerpt = 300;
constexpr std::uint64_t kDefaultLimit = 200;

// Expands braces into one glob per line: "*.{c,h}" becomes "*.c" and "*.h".
std::string expand_braces(const std::string& glob, int depth = 0) {
  const std::size_t close = glob.find('}');
  const std::size_t open = glob.rfind('{', close);
  if (close == std::string::npos || open == std::string::npos || depth == 3) return glob + "\n";
  std::string lines;
  for (const std::string_view choice :
       split(std::string_view(glob).substr(open + 1, close - open - 1), ',')) {
    lines += expand_braces(cat(glob.substr(0, open), choice, glob.substr(close + 1)), depth + 1);
  }
  return lines;
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

class Search {
 public:
  Search(const FileRequest& request, Pattern pattern)
      : request_(request), pattern_(std::move(pattern)) {
    glob_.add(
        "", expand_braces(request.glob.starts_with("./") ? request.glob.substr(2) : request.glob));
  }

  Result<FileReply> run() && {
    const std::string project = TRY(current_folder());
    const std::string real = TRY(real_path(request_.path.empty() ? project : request_.path));
    const std::string start = is_within(real, project) ? relative_to(real, project) : real;
    if (!start.starts_with('/')) {
      ignored_.add("", read_file(".git/info/exclude").value_or(""));
      std::string above;
      for (const std::string_view name : split(start, '/')) {
        add_ignore_file(above);
        above = join_path(above, name);
      }
    }
    const auto folder = Folder::open(real);
    TRY(folder ? walk(*folder, start, request_.glob.empty(), 0) : scan(start));
    return std::move(reply_);
  }

 private:
  void add_ignore_file(const std::string& folder) {
    ignored_.add(folder, read_regular_file(join_path(folder, ".gitignore")).value_or(""));
  }

  Result<> walk(const Folder& folder, const std::string& folder_path, bool selected, int depth) {
    const std::size_t rules = ignored_.size();
    add_ignore_file(folder_path);
    for (const std::string& name : folder.sorted_names().value_or(std::vector<std::string>{})) {
      if (reply_.next_offset) break;
      const auto status = folder.status(name);
      const bool is_folder = status && S_ISDIR(status->st_mode);
      const std::string path = join_path(folder_path, name);
      if (!status || name == ".git" || ignored_.matches(path, is_folder)) continue;
      const bool wanted =
          selected || glob_.matches(path.starts_with('/') ? path.substr(1) : path, is_folder);
      if (S_ISREG(status->st_mode) && wanted) TRY(scan(path));
      if (!is_folder || depth == kDeepestTree) continue;
      if (const auto child = folder.open_folder(name)) TRY(walk(*child, path, wanted, depth + 1));
    }
    ignored_.truncate(rules);
    return {};
  }

  Result<> scan(const std::string& path) {
    if (request_.content.empty()) {
      add({.path = path});
      return {};
    }
    const auto bytes = read_regular_file(path);
    if (!bytes && reply_.warnings.size() < 5) reply_.warnings.push_back(bytes.error().message);
    const auto text = bytes ? as_text(*bytes) : std::nullopt;
    std::deque<std::string_view> earlier;
    std::string_view rest = text ? std::string_view(text->utf8) : "";
    for (std::uint64_t number = 1; !rest.empty() && !reply_.next_offset; ++number) {
      const std::string_view line = take_line(rest);
      if (const auto found = TRY(in_context(pattern_.find(line), path))) {
        const std::size_t skipped =
            *found > kLongestExcerpt / 2 ? clip(line, *found - (kLongestExcerpt / 4)).size() : 0;
        Match match{path, number, std::string(clip(line.substr(skipped), kLongestExcerpt))};
        for (const std::string_view other : earlier)
          match.before.emplace_back(clip(other, kLongestExcerpt));
        for (std::string_view later = rest;
             !later.empty() && match.after.size() < request_.context;)
          match.after.emplace_back(clip(take_line(later), kLongestExcerpt));
        add(std::move(match));
      }
      earlier.push_back(line);
      if (earlier.size() > request_.context) earlier.pop_front();
    }
    return {};
  }

  void add(Match match) {
    if (seen_++ < request_.offset) return;
    constexpr std::size_t kKeys = 32;
    spent_ += match.path.size() + match.text.size() + kKeys;
    if (request_.context > 0)
      spent_ += join(match.before, "\",\"").size() + join(match.after, "\",\"").size() + kKeys;
    if (reply_.matches.size() >= request_.limit.value_or(kDefaultLimit) || spent_ > kResultBudget) {
      reply_.next_offset = seen_ - 1;
    } else {
      reply_.matches.push_back(std::move(match));
    }
  }

  const FileRequest& request_;
  Pattern pattern_;
  IgnoreRules glob_;
  IgnoreRules ignored_;
  FileReply reply_;
  std::uint64_t seen_ = 0;
  std::size_t spent_ = 0;
};

}  // namespace

Result<FileReply> search(const FileRequest& request) {
  return Search(request, TRY(Pattern::compile(request.content))).run();
}

}  // namespace sandboxd
