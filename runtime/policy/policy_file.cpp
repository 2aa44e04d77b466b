#include "policy/policy_file.h"

#include <linux/seccomp.h>

#include <algorithm>

#include "base/document.h"
#include "base/files.h"
#include "base/names.h"
#include "base/path.h"
#include "base/tree/path_steps.h"
#include "policy/agent_section.h"
#include "policy/builtin.h"
#include "policy/limit_settings.h"
#include "policy/network_section.h"
#include "seccomp/profile.h"
#include "seccomp/syscall_names.h"

namespace sandboxd {
namespace {

constexpr std::uint64_t kFormatVersion = 1;
constexpr std::size_t kLongestChain = 32;
constexpr std::size_t kLargestFile = kMiB;

void add_all(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

Result<> merge_limits(const Node& node, Policy& policy, const PathContext& /*context*/) {
  TRY(node.expect_keys(limit_names()));
  for (const Node& limit : node.children) {
    const std::string value = limit.type == Node::Type::null ? "none" : TRY(limit.scalar());
    TRY(limit.locate(set_limit(policy.limits, limit.key, value)));
  }
  return {};
}

Result<> merge_filesystem(const Node& node, Policy& policy, const PathContext& context) {
  TRY(node.expect_keys(
      {"read_only", "read_write", "hide", "protect_on_apply", "own_tools", "home"}));
  if (const Node* own_tools = node.find("own_tools"))
    policy.shows_own_tools = TRY(own_tools->boolean());
  if (const Node* home = node.find("home")) {
    policy.home = TRY(home->string());
    TRY(home->locate(check_home_name(policy.home)));
  }
  for (const bool writable : {false, true}) {
    for (const Node& path : TRY(node.list(writable ? "read_write" : "read_only"))) {
      policy.grants.push_back(TRY(path.locate(parse_grant(TRY(path.string()), writable, context))));
    }
  }
  for (const Node& path : TRY(node.list("hide"))) {
    if (TRY(path.string()).empty()) return path.error("the path is empty");

    policy.hide.push_back(expand_home(path.text, context.home));
  }
  add_all(policy.protect_on_apply, TRY(node.strings("protect_on_apply")));
  return {};
}

Result<> merge_environment(const Node& node, Policy& policy, const PathContext& /*context*/) {
  TRY(node.expect_keys({"keep", "set"}));
  for (const Node& name : TRY(node.list("keep"))) {
    TRY(name.locate(check_variable_name(TRY(name.string()))));
    policy.keep_variables.push_back(name.text);
    policy.set_variables.erase(name.text);
  }
  for (const Node& variable : TRY(node.members("set"))) {
    TRY(variable.locate(check_variable_name(variable.key)));
    policy.set_variables[variable.key] = TRY(variable.scalar());
  }
  return {};
}

// When a later profile denies a syscall by name, that overrides an inherited `allow` entry.
void drop_overruled(SeccompPolicy& seccomp, const SeccompProfile& profile) {
  for (const SyscallRule& rule : profile.rules) {
    if (!seccomp.allow.empty() && rule.action != SECCOMP_RET_ALLOW &&
        rule.action != SECCOMP_RET_LOG)
      std::erase(seccomp.allow, syscall_name(rule.syscall));
  }
}

// Uses a profile that is inline in a policy file. The text before it is blanked, so that line and
// column numbers still match the file.
Result<> use_profile_within(const Node& profile, SeccompPolicy& seccomp) {
  seccomp.profile_name = profile.document->name;
  seccomp.profile_text = profile.document->utf8.substr(0, profile.end);
  std::ranges::replace_if(
      std::span(seccomp.profile_text).first(profile.begin),
      [](char letter) { return letter != '\n'; }, ' ');
  drop_overruled(seccomp, TRY(parse_seccomp_profile(seccomp.profile_name, seccomp.profile_text)));
  return {};
}

Result<> merge_seccomp(const Node& node, Policy& policy, const PathContext& context) {
  TRY(node.expect_keys({"profile", "allow", "deny"}));
  if (const Node* own = node.find("profile"); own != nullptr && own->type == Node::Type::object) {
    TRY(use_profile_within(*own, policy.seccomp));
  } else if (const Node* profile = node.find("profile")) {
    TRY(profile->locate(use_seccomp_profile(policy, TRY(profile->string()), context)));
  }
  // A child policy's entry replaces its parent's. Within one file, deny comes last and wins.
  SeccompPolicy& seccomp = policy.seccomp;
  for (const bool deny : {false, true}) {
    for (const Node& name : TRY(node.list(deny ? "deny" : "allow"))) {
      TRY(name.locate(check_syscall_name(TRY(name.string()))));
      std::erase(seccomp.allow, name.text);
      std::erase(seccomp.deny, name.text);
      (deny ? seccomp.deny : seccomp.allow).push_back(name.text);
    }
  }
  return {};
}

Result<> merge_image(const Node& node, Policy& policy, const PathContext& context) {
  TRY(node.expect_keys({"rootfs", "as_root"}));
  if (const Node* rootfs = node.find("rootfs"))
    policy.image.rootfs = TRY(rootfs->locate(parse_rootfs(TRY(rootfs->string()), context)));
  if (const Node* as_root = node.find("as_root")) policy.image.as_root = TRY(as_root->boolean());
  return {};
}

Result<> merge_commands(const Node& node, Policy& policy, const PathContext& /*context*/) {
  TRY(node.expect_keys({"deny"}));
  for (const Node& pattern : TRY(node.list("deny"))) {
    if (trim(TRY(pattern.string())).empty()) return pattern.error("the pattern is empty");
    if (pattern.text.contains("\u00a0") || pattern.text.contains('\t'))
      return pattern.error("this has a tab or a no-break space, and would never match",
                           "use plain spaces");
    policy.denied_commands.push_back(join(split(pattern.text, ' '), " "));
  }
  return {};
}

using Merge = Result<> (*)(const Node&, Policy&, const PathContext&);
constexpr std::array<std::pair<std::string_view, Merge>, 8> kSections{{
    {"limits", merge_limits},
    {"filesystem", merge_filesystem},
    {"environment", merge_environment},
    {"seccomp", merge_seccomp},
    {"network", merge_network},
    {"image", merge_image},
    {"commands", merge_commands},
    {"agent", merge_agent},
}};

class Loader {
 public:
  explicit Loader(const Limits& default_limits) : policy_{.limits = default_limits} {}
  // For documents that add to a policy which has the default one in it already.
  explicit Loader(Policy base) : policy_(std::move(base)), has_default_(true) {}

  Policy take() { return std::move(policy_); }
  std::vector<Node> take_documents() { return std::move(documents_); }

  Result<> load(const std::string& name, const PathContext& context) {
    if (name == "default" && has_default_) return {};
    if (const auto text = builtin_policy(name)) return load_builtin(name, *text, context);
    const std::string path = context.policy_file(name);
    const std::string identity = real_path(path).value_or(path);
    const bool repeated = std::ranges::find(chain_, identity) != chain_.end();
    // The user's own profile comes first, and can extend the built-in one of the same name.
    if (const auto text = builtin_agent(name); text && (repeated || !context.has_own(name))) {
      if (!repeated && !has_default_ && read_file(path))
        return invalid(cat(name, " is both a file here and a built-in policy"),
                       cat("write ./", name, " for the file, or use --agent ", name));
      return load_builtin(name, *text, context);
    }
    TRY(context.check_settings_file(path));
    const auto text = read_file(path, kLargestFile);
    if (!text) {
      return invalid(cat("cannot read the policy: ", text.error().message),
                     cat("give a policy file, or default, strict or debug",
                         context.policies.empty() ? "" : ", or the NAME of a NAME.json in ",
                         context.policies));
    }
    chain_.push_back(identity);
    if (repeated) return invalid("policies extend each other: " + join(chain_, " -> "));
    if (chain_.size() > kLongestChain) {
      return invalid(cat("more than ", kLongestChain, " policies extend each other"));
    }
    Node root = TRY(parse_document(name, *text));
    const PathContext beside_file{parent_of(path), context.home, context.policies,
                                  context.distrusted};
    TRY(check_outline(root));
    if (const Node* parent = root.find("extends")) {
      TRY(parent->locate(load(TRY(parent->string()), beside_file)));
    } else {
      TRY(load("default", beside_file));
    }
    return merge(std::move(root), beside_file);
  }

 private:
  Result<> load_builtin(const std::string& name, std::string_view text,
                        const PathContext& context) {
    if (name != "default") TRY(load("default", context));
    return merge(TRY(parse_document(name, text)), context);
  }

  static Result<> check_outline(const Node& root) {
    if (is_seccomp_profile(root)) {
      return root.error("this is a seccomp profile, not a policy", "give it with --seccomp");
    }
    if (const Node* version = root.find("version")) {
      if (TRY(version->unsigned_number()) != kFormatVersion) {
        return version->error(cat("this program reads version ", kFormatVersion, " only"),
                              "upgrade sandboxd");
      }
    }
    return root.expect_keys({"$schema", "version", "description", "extends", "limits", "filesystem",
                             "network", "image", "environment", "commands", "seccomp", "agent"});
  }

  Result<> merge(Node root, const PathContext& context) {
    for (const auto& [key, merge_section] : kSections) {
      if (const Node* section = root.find(key)) TRY(merge_section(*section, policy_, context));
    }
    documents_.push_back(std::move(root));
    return {};
  }

  Policy policy_;
  bool has_default_ = false;
  std::vector<std::string> chain_;
  std::vector<Node> documents_;
};

}  // namespace

std::string PathContext::resolve(std::string_view path) const {
  return absolute_path(expand_home(path, home), folder);
}

Result<> PathContext::check_settings_file(const std::string& path) const {
  bool is_in_project = false;
  if (!distrusted.empty())
    visit_steps(path, [&](const std::string& step, const std::string& /*name*/) {
      is_in_project = is_in_project || is_within(step, distrusted);
    });
  if (!is_in_project) return {};
  return fail(ErrorKind::security,
              path + " is in the project, which could then widen its own sandbox",
              cat("read it, copy it to ", policies, ", and give that copy"));
}

Result<> PathContext::check_no_project_link(const std::string& path) const {
  if (distrusted.empty()) return {};
  std::string link;
  visit_steps(path, [&](const std::string& step, const std::string& name) {
    const std::string entry = join_path(step, name);
    if (struct stat status{}; link.empty() && is_within(step, distrusted) &&
                              lstat(entry.c_str(), &status) == 0 && S_ISLNK(status.st_mode))
      link = entry;
  });
  if (link.empty()) return {};
  return fail(ErrorKind::security,
              link + " is a link in the project, which could then widen its own sandbox",
              "if you trust where it leads, give that path");
}

bool PathContext::has_own(const std::string& name) const {
  return !policies.empty() && check_name(name) && path_exists(join_path(policies, name + ".json"));
}

std::string PathContext::policy_file(const std::string& name) const {
  return has_own(name) ? join_path(policies, name + ".json") : resolve(name);
}

Result<Policy> add_agent_profile(Policy base, const std::string& name, const PathContext& context) {
  // A bare name never means a file here, which the project could have put there.
  if (!name.contains('/') && !builtin_agent(name) && !context.has_own(name))
    return invalid(
        cat("there is no profile for '", name.substr(0, 64), "'"),
        cat("use ", join(kBuiltinAgents, ", "), ", or write NAME.json in ", context.policies));
  Loader loader(std::move(base));
  TRY(loader.load(name, context));
  Policy policy = loader.take();
  if (policy.agent.command.empty())
    return invalid(cat("the policy ", name, " names no program"), "give it an agent.command");
  return policy;
}

Result<> check_home_name(std::string_view name) {
  if (!name.contains('/')) return check_name(name);
  return invalid("a lasting home has a name, not a path", "use a name such as work");
}

Result<Policy> load_policy(const std::string& name_or_path, const Limits& default_limits,
                           const PathContext& context, std::vector<Node>* documents) {
  Loader loader(default_limits);
  TRY(loader.load(name_or_path, context));
  if (documents != nullptr) *documents = loader.take_documents();
  return loader.take();
}

Result<> use_seccomp_profile(Policy& policy, const std::string& name_or_path,
                             const PathContext& context) {
  policy.seccomp.profile_name.clear();
  policy.seccomp.profile_text.clear();
  if (name_or_path == "default") return {};
  TRY(context.check_settings_file(context.resolve(name_or_path)));
  std::string text = TRY(in_context(read_file(context.resolve(name_or_path), kLargestFile),
                                    "cannot read the seccomp profile"));
  drop_overruled(policy.seccomp, TRY(parse_seccomp_profile(name_or_path, text)));
  policy.seccomp.profile_name = name_or_path;
  policy.seccomp.profile_text = std::move(text);
  return {};
}

Result<Grant> parse_grant(std::string_view text, bool writable, const PathContext& context) {
  // A target starts with '/' or '~', so any other colon is part of the source's name.
  const std::size_t colon = std::min(text.find(":/"), text.find(":~"));
  const std::string_view source = text.substr(0, colon);
  if (source.empty()) return invalid("the path is empty", "write PATH or PATH:/TARGET");
  const std::string_view target = colon == std::string_view::npos ? source : text.substr(colon + 1);
  TRY(context.check_no_project_link(context.resolve(source)));
  return Grant{context.resolve(source), context.resolve(target), writable};
}

Result<std::string> parse_rootfs(std::string_view text, const PathContext& context) {
  if (text.empty()) return invalid("the name is empty", "sandbox-ctl rootfs list shows the images");
  if (!text.contains('/') && !text.starts_with('.')) return std::string(text);
  TRY(context.check_no_project_link(context.resolve(text)));
  return context.resolve(text);
}

Result<> check_variable_name(std::string_view name) {
  if (!name.empty() && !name.contains('=') && !name.contains('\0')) return {};
  return invalid(cat("'", name, "' is not a variable name"));
}

}  // namespace sandboxd
