#include "workspace/worker/diff/git_files.h"

#include "base/path.h"
#include "workspace/layers/checkout.h"

namespace sandboxd {
namespace {

constexpr std::string_view kRefs = "refs/";
constexpr std::size_t kLargestIndex = kGiB;

void add_loose_refs(const Tree& folder, const std::string& prefix, Refs& refs) {
  for (const std::string& name : folder.names().value_or(std::set<std::string>{})) {
    const Found entry = folder.find(name);
    if (is_folder(entry) && prefix.size() < 200) {
      if (const auto inner = folder.enter(name))
        add_loose_refs(*inner, join_path(prefix, name), refs);
    } else if (entry) {
      refs[join_path(prefix, name)] = trim(folder.text_of(name));
    }
  }
}

}  // namespace

Result<GitIndex> read_index(const Tree& top, const std::string& folder) {
  const Tree own = TRY(top.enter(folder));
  const auto read = [&](const std::string& name) -> Result<std::string> {
    const Found file = own.find(name);
    if (!S_ISREG(mode_of(file))) return invalid(cat("git's ", name, " is missing"));
    return content_of(*file, kLargestIndex);
  };
  if (!own.find("index")) return GitIndex{};
  return GitIndex::parse(TRY(read("index")), read);
}

Refs refs_of(const Tree& git, const std::string& own_folder) {
  Refs refs;
  const std::string packed = git.text_of("packed-refs");
  for (const std::string_view line : split(packed, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() == 2 && words[1].starts_with(kRefs))
      refs[std::string(words[1].substr(kRefs.size()))] = words[0];
  }
  if (const auto loose = git.enter(kRefs)) add_loose_refs(*loose, "", refs);
  const std::string head(trim(git.text_of(join_path(own_folder, "HEAD"))));
  const std::string symbolic = cat("ref: ", kRefs);
  refs[""] = head.starts_with(symbolic) ? refs[head.substr(symbolic.size())] : head;
  return refs;
}

std::string id_of_ref(const Tree& git, const std::string& ref) {
  if (ref.empty()) return "";
  const std::string loose(trim(git.text_of(ref)));
  return loose.empty() ? packed_id(git.text_of("packed-refs"), ref) : loose;
}

}  // namespace sandboxd
