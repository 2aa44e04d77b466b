#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <list>

#include "base/encoding.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "sandbox/files/operations.h"

namespace sandboxd {
namespace {

// New content for a file, written beside it and then renamed over it.
class Draft {
 public:
  Draft(std::string path, std::size_t number)
      : path_(std::move(path)),
        draft_(join_path(parent_of(path_), cat(".sandbox-draft-", getpid(), '-', number))) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(draft_.c_str()); }

  Result<> write(std::string_view content) const {
    struct stat old{};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) return invalid(path_ + " is not a regular file");
    if (exists) TRY(check(access(path_.c_str(), W_OK), "write ", path_));
    const Fd file =
        TRY(own(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666), "write ", path_));
    if (exists) TRY(check(fchmod(file.get(), old.st_mode & 0777), "write ", path_));
    return in_context(write_all(file.get(), content), path_);
  }

  Result<> commit() const {
    return check(rename(draft_.c_str(), path_.c_str()), "replace ", path_);
  }
  // Swaps the draft and the file. This needs no disk space, so it works on a full disk. A second
  // call undoes the first.
  Result<> exchange() const {
    return check(renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE),
                 "replace ", path_);
  }

 private:
  std::string path_;
  std::string draft_;
};

Result<> make_folders(const std::string& path) {
  if (path_exists(path)) return {};
  TRY(make_folders(parent_of(path)));
  return check(mkdir(path.c_str(), 0777), "create ", path);
}

// Returns an absolute path without "..". After a symlink, ".." means the parent of its target.
Result<std::string> resolve_dot_dot(const std::string& path) {
  const std::size_t rest = cat('/', path).rfind("/../");
  if (rest == std::string::npos) return absolute_path(path, TRY(current_folder()));
  return absolute_path("./" + path.substr(rest + 3), TRY(real_path(path.substr(0, rest + 2))));
}

// Follows final symlinks, even dangling ones, as a shell redirection would.
Result<std::string> follow_final_links(std::string path) {
  for (int links = 0; links < 40; ++links) {
    const auto folder = Folder::open(parent_of(path));
    if (!folder) return path;
    const auto target = folder->read_link(name_of(path));
    if (!target) return path;
    path = absolute_path(*target, TRY(real_path(parent_of(path))));
  }
  return fail_with_errno(ELOOP, path);
}

std::string with_line_ends(std::string_view text, bool crlf) {
  std::string converted;
  for (const char letter : text) {
    if (letter == '\n' && converted.ends_with('\r')) converted.pop_back();
    if (letter == '\n' && crlf) converted += '\r';
    converted += letter;
  }
  return converted;
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

// Matches either LF or CRLF, because a model seldom knows which line endings a file has.
Result<> replace_once(std::string& text, const Edit& edit) {
  constexpr std::size_t kNone = std::string::npos;
  if (edit.old_text.empty())
    return invalid("old_text is empty", "use write_file to write a whole file");
  std::string old_text = edit.old_text;
  for (const bool crlf : {true, false}) {
    if (!text.contains(old_text)) old_text = with_line_ends(edit.old_text, crlf);
  }
  std::size_t first = text.find(old_text);
  if (first == kNone)
    return fail(ErrorKind::not_found, "old_text does not occur",
                "read the file, and copy the text exactly");
  if (const std::size_t second = text.find(old_text, first + 1); second != kNone) {
    return fail(ErrorKind::conflict,
                cat("old_text occurs more than once, on lines ", line_at(text, first), " and ",
                    line_at(text, second)),
                "add neighbouring text until it is unique");
  }
  const std::size_t end = first + old_text.size();
  const std::size_t line_end = std::min(text.find('\n', first), text.rfind('\n'));
  const bool crlf = line_end != kNone && line_end > 0 && text[line_end - 1] == '\r';
  if (crlf && line_end == first) --first;
  // If old_text has a carriage return and matched exactly, keep new_text's line endings as they
  // are.
  const bool literal = edit.old_text.contains('\r') && old_text == edit.old_text;
  text.replace(first, end - first,
               literal || line_end == kNone ? edit.new_text : with_line_ends(edit.new_text, crlf));
  return {};
}

struct EditedFile {
  std::string path;
  std::string real_path;
  DecodedText text;
};

Result<> apply_edit(const Edit& edit, std::vector<EditedFile>& files) {
  const std::string real = TRY(real_path(edit.path));
  auto file = std::ranges::find(files, real, &EditedFile::real_path);
  if (file == files.end()) {
    const std::string bytes = TRY(read_regular_file(edit.path));
    if (is_binary(bytes)) return invalid(edit.path + " is not text");
    file = files.insert(files.end(),
                        {edit.path, real, TRY(in_context(decode_text(bytes), edit.path))});
  }
  return in_context(replace_once(file->text.utf8, edit), edit.path);
}

}  // namespace

Result<FileReply> write_whole(const FileRequest& request) {
  if (request.path.ends_with('/')) return invalid(request.path + " names a folder");
  const std::string path = TRY(follow_final_links(TRY(resolve_dot_dot(request.path))));
  TRY(make_folders(parent_of(path)));
  const Draft draft(path, 0);
  TRY(draft.write(request.content));
  TRY(draft.commit());
  return FileReply{.size = request.content.size(), .modified = {request.path}};
}

Result<FileReply> edit_all(const FileRequest& request) {
  std::vector<EditedFile> files;
  for (std::size_t number = 0; const Edit& edit : request.edits)
    TRY(in_context(apply_edit(edit, files), "edit ", ++number));

  FileReply reply;
  std::list<Draft> drafts;
  for (const EditedFile& file : files) {
    const std::string bytes =
        TRY(in_context(encode_text(file.text.utf8, file.text.encoding), file.path));
    TRY(drafts.emplace_back(file.real_path, drafts.size()).write(bytes));
    reply.modified.push_back(file.path);
  }
  for (auto draft = drafts.begin(); draft != drafts.end(); ++draft) {
    const auto exchanged = draft->exchange();
    if (exchanged) continue;
    std::for_each(drafts.begin(), draft, [](const Draft& done) { best_effort(done.exchange()); });
    return fail(exchanged.error());
  }
  return reply;
}

}  // namespace sandboxd
