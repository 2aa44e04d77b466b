#include "tools/ctl/hunk_picker.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/path.h"
#include "cli/program.h"
#include "tools/ctl/patch_view.h"

namespace sandboxd {

namespace {

constexpr std::string_view kAnswerHelp = R"(y  apply this
n  leave this in the workspace
a  apply this, and the rest of this file
d  leave this, and the rest of this file
q  leave this and all that follows, and apply what has been accepted
)";

// The first part is the header. Only a file that stays a text file has further ones.
std::vector<std::string_view> split_hunks(const Change& change, std::string_view text) {
  std::vector<std::string_view> parts;
  const bool is_divisible = S_ISREG(change.old_mode) && S_ISREG(change.new_mode);
  for (std::size_t next = 0; is_divisible && (next = text.find("\n@@ ")) != std::string_view::npos;
       text.remove_prefix(next + 1))
    parts.push_back(text.substr(0, next + 1));
  parts.push_back(text);
  return parts;
}

// Nobody should be asked about a change that they cannot see.
std::string what_the_patch_lacks(const Change& change, std::string_view text) {
  std::string lines;
  if (text.empty())
    lines = cat(printable(change.path), ": ", name_of(change.status), ", which a patch cannot show",
                S_ISREG(change.new_mode) ? cat(" (", format_size(change.size), ')') : "", '\n');
  const auto octal = [](std::uint32_t mode) {
    return cat(mode >> 6U & 7U, mode >> 3U & 7U, mode & 7U);
  };
  if (change.old_mode != 0 && change.new_mode != 0 &&
      (change.old_mode & 0777) != (change.new_mode & 0777))
    lines +=
        cat("its mode goes from ", octal(change.old_mode), " to ", octal(change.new_mode), '\n');
  return lines;
}

char read_answer(const std::string& question) {
  while (true) {
    print(question + " [y,n,a,d,q,?]? ");
    std::string line;
    char letter = 0;
    while (read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n') line += letter;
    if (isatty(STDIN_FILENO) == 0 || letter != '\n') print("\n");
    if (line.empty() && letter != '\n') return 'q';
    const std::string answer = lowercase(trim(line));
    if (answer == "yes" || answer == "no" ||
        (answer.size() == 1 && std::string_view("ynadq").contains(answer)))
      return answer.front();
    print(kAnswerHelp);
  }
}

class HunkPicker {
 public:
  // Gives the hunks that were declined: nothing if none was, and an empty list if all were.
  std::optional<std::vector<std::uint32_t>> ask_about(const Change& change, std::string_view text) {
    if (has_quit_) return std::vector<std::uint32_t>{};
    const std::vector<std::string_view> parts = split_hunks(change, text);
    print(painter_.paint(parts.front()));
    print(what_the_patch_lacks(change, text));
    const std::size_t count = std::max<std::size_t>(parts.size() - 1, 1);
    std::vector<std::uint32_t> declined;
    char answer = 0;
    for (std::uint32_t number = 0; number < count; ++number) {
      if (answer != 'a' && answer != 'd' && answer != 'q') {
        if (parts.size() > 1) print(painter_.paint(parts[number + 1]));
        answer = read_answer(
            cat('(', number + 1, '/', count, ") Apply this to ", printable(label_of(change))));
      }
      if (answer != 'y' && answer != 'a') declined.push_back(number);
    }
    has_quit_ = answer == 'q';
    if (declined.empty()) return std::nullopt;
    if (declined.size() == count) declined.clear();
    return declined;
  }

 private:
  PatchPainter painter_;
  bool has_quit_ = false;
};

}  // namespace

Result<bool> pick_hunks(const Changes& changes, const Fd& patch, ApplyRequest& request) {
  if (changes.count > changes.listed.size())
    return invalid(cat("there are ", changes.count, " changes, too many to ask about"),
                   "name some paths");
  HunkPicker picker;
  bool has_accepted = false;
  off_t offset = 0;
  for (const Change& change : changes.listed) {
    std::string text(change.patch_bytes, '\0');
    TRY(check(pread(patch.get(), text.data(), text.size(), offset), "read the patch"));
    offset += static_cast<off_t>(text.size());
    if (change.is_protected && !request.include_protected) {
      print_note(change.path +
                 " is held back, since programs on the host may run it; add --include-protected to "
                 "be asked");
      continue;
    }
    if (change.conflict && !request.force) {
      print_note(change.path +
                 " is left out, since your edits overlap it; add --force to be asked");
      request.declined[change.path] = {};
      continue;
    }
    const auto declined = picker.ask_about(change, text);
    has_accepted = has_accepted || !declined || !declined->empty();
    if (declined) request.declined[change.path] = *declined;
  }
  return has_accepted;
}

}  // namespace sandboxd
