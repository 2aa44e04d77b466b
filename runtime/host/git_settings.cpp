#include "host/git_settings.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "host/git_config.h"
#include "host/system_credentials.h"
#include "model/sandbox_names.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostSettingsFiles = 64;

// The sections of git and Git LFS that affect a repository's content and history. This is an
// allowlist because other programs store tokens in their own sections, under any name.
constexpr std::string_view kPassedSections =
    " add advice alias am apply attr author blame branch checkout clean clone color column commit "
    "commitgraph committer core diff difftool feature fetch format fsck gc grep i18n index "
    "init interactive lfs log mailmap merge mergetool notes pack pager pretty protocol pull push "
    "rebase receive remote repack rerere reset revert safe sequence showbranch sparse splitindex "
    "stash status submodule tag trailer transfer url versionsort worktree ";
// Signing, and programs or folders that exist only on the host.
constexpr std::string_view kDroppedKeys =
    " askpass forcesignannotated fsmonitor gitproxy gpgsign proxy showsignature sshcommand "
    "standalonetransferagent storage templatedir verifysignatures ";
// Settings that name a program or folder that git can do without. All of [pager] is optional too.
constexpr std::string_view kOptionalKeys =
    " core.editor core.hookspath core.pager diff.command diff.external diff.textconv "
    "interactive.difffilter sequence.editor ";
// Settings that name a file that git reads.
constexpr std::string_view kFileKeys =
    " core.attributesfile core.excludesfile commit.template diff.orderfile mailmap.file ";

bool is_listed(std::string_view list, std::string_view word) {
  return !word.contains(' ') && list.contains(cat(' ', word, ' '));
}

// As in `--token X`, `curl -u USER:PASSWORD` and `openssl enc -k PASSWORD`.
bool passes_secret_as_option(const std::string& command) {
  const std::string text = lowercase(command);
  const auto words = split(text, ' ');
  for (std::size_t next = 1; next < words.size(); ++next) {
    const std::string_view option = words[next - 1];
    const auto ends_it = [&](std::string_view name) { return option.ends_with(name); };
    if (ends_it("bearer") || (option == "-k" && text.contains("openssl")) ||
        ((option == "-u" || option == "--user") && words[next].contains(':')) ||
        (option.starts_with('-') && option != "--key" &&
         std::ranges::any_of(std::array{"token", "pass", "password", "secret", "key"}, ends_it)))
      return true;
  }
  return false;
}

bool is_passed(const GitSetting& setting) {
  if (setting.section == "user") return is_listed(" email name useconfigonly ", setting.key);
  return is_listed(kPassedSections, setting.section) && !is_listed(kDroppedKeys, setting.key) &&
         !(setting.section == "lfs" &&
           setting.subsection.value_or("").starts_with("customtransfer"));
}

bool holds_login(const GitSetting& setting) {
  const std::string subsection = setting.subsection.value_or("");
  const std::string value = setting.value.value_or("");
  // This also drops URL rewrites to git@host, because the sandbox has no SSH key.
  if (setting.section == "url") return subsection.contains('@') || value.contains('@');
  // Any value may be a command with a secret in it. An alias's name is arbitrary, so it is not
  // checked.
  return holds_password(subsection) || holds_password(value) || passes_secret_as_option(value) ||
         (setting.section != "alias" && holds_password(cat(setting.key, '=', value)));
}

class SettingsCopier {
 public:
  explicit SettingsCopier(const GitSettingsSource& source) : source_(source) {}

  std::vector<GeneratedFile> files;
  std::set<std::string> filters;

  // Returns the settings of `file`, with its unconditional includes inlined.
  std::string settings_of(const std::string& file) {
    if (++files_read_ > kMostSettingsFiles) return "";
    std::string text;
    for (GitSetting& setting : parse_git_config(source_.read(file).value_or(""))) {
      if (setting.is_include()) {
        text += include(setting, file);
      } else if (setting.section == "filter" && setting.subsection) {
        text += filter(std::move(setting));
      } else if (is_passed(setting) && !holds_login(setting) && !needs_the_host(setting)) {
        text += with_copied_file(std::move(setting));
      }
    }
    return text;
  }

  // If the setting names a host file, copies that file and points the setting at the copy.
  std::string with_copied_file(GitSetting setting) {
    const std::string path = expand_home(setting.value.value_or(""), source_.user.home);
    if (is_listed(kFileKeys, cat(setting.section, '.', setting.key)) && path.starts_with('/'))
      setting.value = add_file(source_.read(path).value_or(""));
    return setting.text();
  }

 private:
  [[nodiscard]] bool needs_the_host(const GitSetting& setting) const {
    const std::string name = cat(setting.section, '.', setting.key);
    if (setting.section != "pager" && !is_listed(kOptionalKeys, name)) return false;
    const std::string value = expand_home(setting.value.value_or(""), source_.user.home);
    if (name == "core.hookspath") return value.starts_with('/') && !source_.has(value);
    for (std::string_view word : split(value, ' ')) {
      if (word.contains('=')) continue;
      if (word.size() > 2 && (word.front() == '"' || word.front() == '\''))
        word = word.substr(1, word.size() - 2);
      return !is_listed(" true false yes no on off : ", word) && !source_.has(std::string(word));
    }
    return false;
  }

  // Every filter is marked as required. Otherwise, if it cannot run, git uses the unfiltered
  // content, which a commit would store or an apply would write to the real file.
  std::string filter(GitSetting setting) {
    if (!is_listed(" clean smudge process ", setting.key) || holds_password(*setting.subsection))
      return "";
    if (holds_login(setting)) setting.value = "false";
    filters.insert(*setting.subsection);
    return setting.text();
  }

  std::string add_file(std::string content) {
    files.push_back({cat(kGitSettingsFile, '-', files.size() + 1), std::move(content)});
    return files.back().path;
  }

  std::string include(GitSetting setting, const std::string& file) {
    std::string text = settings_of(path_in_setting(source_.user, file, *setting.value));
    if (!setting.subsection) return text;
    if (text.empty() || holds_password(*setting.subsection)) return "";
    // A "gitdir:./" pattern is relative to the file that contains it, so make it absolute.
    if (const std::size_t dot = setting.subsection->find(":./");
        setting.subsection->starts_with("gitdir") && dot != std::string::npos)
      setting.subsection->replace(dot + 1, 1, parent_of(real_path(file).value_or(file)));
    setting.value = add_file(std::move(text));
    return setting.text();
  }

  const GitSettingsSource& source_;
  std::size_t files_read_ = 0;
};

}  // namespace

std::vector<GeneratedFile> generate_git_settings(const Identity& identity,
                                                 const GitSettingsSource& source) {
  SettingsCopier copier(source);
  // Of two values for one key, git takes the later.
  std::string text =
      cat(GitSetting{"user", {}, "name", identity.user_name}.text(),
          GitSetting{"user", {}, "email", cat(identity.user_name, '@', kHostname)}.text());
  for (const auto& [key, name] :
       {std::pair{"excludesfile", "ignore"}, {"attributesfile", "attributes"}}) {
    if (const std::string path = user_git_file(source.user, name); source.read(path))
      text += copier.with_copied_file({"core", {}, key, path});
  }
  text += source.system_is_hidden ? copier.settings_of(kSystemGitConfig)
                                  : GitSetting{"include", {}, "path", kSystemGitConfig}.text();
  for (const std::string& file : global_config_files(source.user)) text += copier.settings_of(file);
  for (const std::string& name : copier.filters) {
    // A required filter needs both a clean and a smudge command, so default both to cat.
    for (const char* key : {"clean", "smudge"})
      text.insert(0, GitSetting{"filter", name, key, "cat"}.text());
    text += GitSetting{"filter", name, "required", "true"}.text();
  }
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
