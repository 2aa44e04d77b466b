#include "spawn/git_settings.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "spawn/git_config.h"
#include "spawn/system_credentials.h"
#include "wire/launch_plan.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostSettingsFiles = 64;

// Those of git and Git LFS that concern a repository's content and history. Other programs keep
// their tokens in sections of their own, under any name.
constexpr std::string_view kPassedSections =
    " add advice alias am apply attr author blame branch checkout clean clone color column commit "
    "commitgraph committer core diff difftool feature fetch filter format fsck gc grep i18n index "
    "init interactive lfs log mailmap merge mergetool notes pack pager pretty protocol pull push "
    "rebase receive remote repack rerere reset revert safe sequence showbranch sparse splitindex "
    "stash status submodule tag trailer transfer url user versionsort worktree ";
// Signing, and programs or folders that exist only on the host.
constexpr std::string_view kDroppedKeys =
    " askpass forcesignannotated fsmonitor gitproxy gpgsign showsignature signingkey sshcommand "
    "storage templatedir verifysignatures ";
// Their values name files that git reads.
constexpr std::string_view kFileKeys =
    " core.attributesfile core.excludesfile commit.template diff.orderfile mailmap.file ";

bool is_listed(std::string_view list, std::string_view word) {
  return !word.contains(' ') && list.contains(cat(' ', word, ' '));
}

bool holds_login(const GitSetting& setting) {
  const std::string subsection = setting.subsection.value_or("");
  const std::string value = setting.value.value_or("");
  // This also takes out rewrites to git@host, for which the sandbox has no key.
  if (setting.section == "url") return subsection.contains('@') || value.contains('@');
  // An alias can have any name, and a command can hold anything.
  return holds_password(subsection) || holds_password(value) ||
         (setting.section != "alias" && holds_password(cat(setting.key, '=', value)));
}

class SettingsCopier {
 public:
  SettingsCopier(const GitUser& user, const ReadSettingsFile& read) : user_(user), read_(read) {}

  std::vector<GeneratedFile> files;

  // The settings of `file`, and of those that it always includes.
  std::string settings_of(const std::string& file) {
    if (++files_read_ > kMostSettingsFiles) return "";
    std::string text;
    std::set<std::string> smudging;
    for (GitSetting& setting : parse_git_config(read_(file).value_or(""))) {
      if (setting.is_include()) {
        text += include(setting, file);
        continue;
      }
      if (!is_listed(kPassedSections, setting.section) || is_listed(kDroppedKeys, setting.key))
        continue;
      const bool is_dropped = holds_login(setting);
      if (setting.section == "filter" && setting.subsection &&
          !holds_password(*setting.subsection) &&
          (is_dropped || setting.key == "smudge" || setting.key == "process"))
        smudging.insert(*setting.subsection);
      if (!is_dropped) text += with_its_file(std::move(setting));
    }
    // Where a filter cannot run, git would go on with the stored content, and an apply would put
    // that in the real file.
    for (const std::string& name : smudging)
      text += GitSetting{"filter", name, "required", "true"}.text();
    return text;
  }

  // A setting that names a file of the host's gets a copy of that file.
  std::string with_its_file(GitSetting setting) {
    const std::string path = expand_home(setting.value.value_or(""), user_.home);
    if (is_listed(kFileKeys, cat(setting.section, '.', setting.key)) && path.starts_with('/'))
      setting.value = add_file(read_(path).value_or(""));
    return setting.text();
  }

 private:
  std::string add_file(std::string content) {
    files.push_back({cat(kGitSettingsFile, '-', files.size() + 1), std::move(content)});
    return files.back().path;
  }

  std::string include(GitSetting setting, const std::string& file) {
    std::string text = settings_of(path_in_setting(user_, file, *setting.value));
    if (!setting.subsection) return text;
    if (text.empty() || holds_password(*setting.subsection)) return "";
    // Such a pattern is relative to the file that it stands in.
    if (const std::size_t dot = setting.subsection->find(":./");
        setting.subsection->starts_with("gitdir") && dot != std::string::npos)
      setting.subsection->replace(dot + 1, 1, parent_of(real_path(file).value_or(file)));
    setting.value = add_file(std::move(text));
    return setting.text();
  }

  const GitUser& user_;
  const ReadSettingsFile& read_;
  std::size_t files_read_ = 0;
};

}  // namespace

std::vector<GeneratedFile> generate_git_settings(const Identity& identity, const GitUser& user,
                                                 bool system_is_hidden,
                                                 const ReadSettingsFile& read) {
  SettingsCopier copier(user, read);
  // Of two values for one key, git takes the later.
  std::string text =
      cat(GitSetting{"user", {}, "name", identity.user_name}.text(),
          GitSetting{"user", {}, "email", cat(identity.user_name, '@', kHostname)}.text());
  for (const auto& [key, name] :
       {std::pair{"excludesfile", "ignore"}, {"attributesfile", "attributes"}}) {
    if (const std::string path = user_git_file(user, name); read(path))
      text += copier.with_its_file({"core", {}, key, path});
  }
  text += system_is_hidden ? copier.settings_of(kSystemGitConfig)
                           : GitSetting{"include", {}, "path", kSystemGitConfig}.text();
  for (const std::string& file : global_config_files(user)) text += copier.settings_of(file);
  copier.files.push_back({kGitSettingsFile, std::move(text)});
  return std::move(copier.files);
}

bool demands_signing(std::string_view config) {
  return std::ranges::any_of(parse_git_config(config), [](const GitSetting& setting) {
    return setting.key == "gpgsign" &&
           !is_listed(" false no off 0 ", lowercase(setting.value.value_or("true")));
  });
}

Environment variables_against_signing() {
  return {{"GIT_CONFIG_COUNT", "2"},
          {"GIT_CONFIG_KEY_0", "commit.gpgSign"},
          {"GIT_CONFIG_VALUE_0", "false"},
          {"GIT_CONFIG_KEY_1", "tag.gpgSign"},
          {"GIT_CONFIG_VALUE_1", "false"}};
}

}  // namespace sandboxd
