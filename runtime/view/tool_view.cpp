// The user's own toolchains, programs, caches and settings.
#include <algorithm>

#include "base/path.h"
#include "host/path_programs.h"
#include "host/settings_copy.h"
#include "policy/address.h"
#include "view/clues.h"
#include "view/view_draft.h"

namespace sandboxd {

namespace {

// A root daemon sends init a descriptor for each, and one message holds 250.
constexpr std::size_t kMostToolMounts = 200;
constexpr std::size_t kMostNamedPrograms = 200;

Result<> mount_parts(ViewDraft& draft, std::vector<ToolchainPart> parts) {
  const std::size_t most = draft.list.mounts().size() + kMostToolMounts;
  // A part needs no mount of its own if it lies within another.
  std::ranges::stable_sort(
      parts, {}, [](const ToolchainPart& part) { return std::ranges::count(part.path, '/'); });
  for (const ToolchainPart& part : parts) {
    // An overlay cannot be made of a folder with a mount beneath it, or with its own upper layer.
    const bool overlay = part.is_cache &&
                         !draft.context.mounts.first_mount_beneath(part.real_path) &&
                         !is_within(draft.context.locations.state_folder, part.real_path);
    for (const std::string& target : {part.real_path, part.path}) {
      const Mount* holder = draft.list.host_mount_at(target);
      // An overlay is mounted only once, at the path where the toolchain looks for it.
      if (overlay && target != part.path) continue;
      if (holder != nullptr && (!overlay || holder->user_owned || target != part.real_path))
        continue;
      // Mounts are never made through a symlink, and there is one on this way now.
      if (target != part.real_path && draft.has_mount_within(target)) continue;
      if (draft.list.mounts().size() >= most) return {};
      Mount mount = TRY(draft.list.host_mount(overlay ? MountKind::overlay : MountKind::bind,
                                              part.real_path, target));
      mount.writable = overlay;
      mount.user_owned = true;
      draft.list.add(std::move(mount));
    }
  }
  return {};
}

// No lookup tells of an index that is given by its address.
void add_index_clues(ViewDraft& draft, const std::string& path, const SettingsCopy& copy) {
  for (const Url& url : copy.commands.empty() ? std::vector<Url>{} : urls_in(copy.text)) {
    const NetworkPolicy& network = draft.caller.policy.network;
    if (url.is_on_loopback()
            ? std::ranges::count(network.host_ports, url.port.value_or(kHttpPort)) > 0
            : !Address::parse(url.host) || network.allows(url.host, std::nullopt))
      continue;
    draft.view.clues.push_back(
        {.text = cat(path, " names the index ", url.public_text(),
                     ", which is outside the sandbox; allow it with --allow-packages"),
         .programs = copy.commands,
         .needs_failure = true});
  }
}

// Otherwise another program of the same name would run in silence.
void add_path_clues(ViewDraft& draft, const std::vector<std::string>& folders) {
  for (auto folder = folders.begin(); folder != folders.end(); ++folder) {
    if (is_within(*folder, draft.project.path) ||
        !path_out_of_view(draft.list.mounts(), join_path(*folder, "any")))
      continue;
    Clue clue;
    const std::vector<std::string> names = draft.files.names_in(*folder);
    for (const std::string& name :
         std::span(names).first(std::min(names.size(), kMostNamedPrograms))) {
      const auto has_it = [&](const std::string& earlier) {
        return path_exists(join_path(earlier, name));
      };
      if (interpreter_of(join_path(*folder, name)) &&
          std::none_of(folders.begin(), folder, has_it) &&
          path_out_of_view(draft.list.mounts(), join_path(*folder, name)))
        clue.programs.push_back(name);
    }
    clue.text = describe_out_of_view("your PATH takes a program of this command from", *folder);
    if (!draft.caller.policy.shows_own_tools)
      clue.text += ", or set filesystem.own_tools in the policy";
    if (!clue.programs.empty()) draft.view.clues.push_back(std::move(clue));
  }
}

}  // namespace

Result<> add_toolchains(ViewDraft& draft) {
  std::vector<std::string> untrusted = draft.untrusted;
  untrusted.push_back(draft.context.locations.state_folder);
  ToolchainFinder finder(draft.files, draft.caller, untrusted);
  finder.apply_rules(draft.project.path);
  Toolchains& found = finder.found;
  const std::vector<std::string> on_path = path_folders(draft.caller.environment);
  if (draft.caller.policy.shows_own_tools) {
    std::vector<std::string> folders = on_path;
    std::ranges::copy(found.program_folders, std::back_inserter(folders));
    add_path_programs(
        {draft.files, finder,
         [&](const std::string& path) { return draft.list.host_mount_at(path) != nullptr; },
         [&](const std::string& folder) { return draft.has_mount_within(folder); }},
        folders);
  }

  for (const auto& [path, copy] : found.copies) draft.added_lines[path] = copy.added_lines;
  // A file that the user has granted stays as it is.
  std::erase_if(found.copies, [&](const auto& copy) {
    return draft.list.host_mount_at(copy.first) != nullptr ||
           draft.is_hidden_by_policy(copy.first) ||
           draft.caller.policy.generated_files.contains(copy.first);
  });
  for (const std::string& root : found.writable_roots) {
    if (!finder.has_part_with(root)) draft.add_private_folder(root);
  }
  TRY(mount_parts(draft, found.parts));
  for (const auto& [path, copy] : found.copies) {
    // An empty copy is needed only to cover the original.
    if (!copy.text.empty() || !copy.added_lines.empty() ||
        draft.list.host_mount_at(path) != nullptr)
      TRY(draft.add_settings_copy(path, copy.text));
    if (copy.is_left_out)
      draft.view.clues.push_back(
          {cat(path, " is left out, since it may hold a credential; to pass it in whole, add --ro ",
               shell_word(path)),
           copy.commands});
    add_index_clues(draft, path, copy);
  }
  for (const auto& [path, target] : found.links) {
    const Mount* holder = mount_at(draft.list.mounts(), path);
    if ((holder == nullptr || holder->kind == MountKind::private_folder) &&
        !draft.has_mount_within(path) && !draft.is_hidden_by_policy(path))
      draft.list.add({.kind = MountKind::link, .target = path, .text = target});
  }
  for (const std::string& path : found.credentials) draft.hide_if_present(path);
  add_path_clues(draft, on_path);
  return {};
}

}  // namespace sandboxd
