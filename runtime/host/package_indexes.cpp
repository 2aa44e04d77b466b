#include "host/package_indexes.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "host/certificates.h"
#include "host/default_indexes.h"
#include "host/index_logins.h"
#include "host/settings_copy.h"
#include "host/toolchain_rules.h"
#include "policy/address.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

// Flattens cargo's inline tables: `NAME = {index = "URL"}` becomes the key NAME.index.
Environment without_inline_tables(const Environment& values) {
  Environment flat;
  for (const auto& [key, value] : values) {
    if (!value.starts_with('{')) flat[key] = value;
    for (const std::string_view member :
         split(value.starts_with('{') ? std::string_view(value).substr(1) : "", ',')) {
      const auto parts = split(member, member.contains('"') ? '"' : '\'');
      if (parts.size() > 1)
        flat[cat(key, '.', trim(parts[0].substr(0, parts[0].find('='))))] = parts[1];
    }
  }
  return flat;
}

// Returns the text between each <name> and </name>.
std::vector<std::string_view> elements(std::string_view xml, std::string_view name) {
  const std::string opening = cat('<', name, '>');
  std::vector<std::string_view> found;
  for (std::size_t at = 0; (at = xml.find('<', at)) != std::string_view::npos; ++at) {
    if (xml.substr(at).starts_with("<!--")) at = std::min(xml.find("-->", at), xml.size());
    if (!xml.substr(at).starts_with(opening)) continue;
    at += opening.size();
    found.push_back(trim(xml.substr(at, xml.find(cat("</", name, '>'), at) - at)));
  }
  return found;
}

std::string_view first_element(std::string_view xml, std::string_view name) {
  const auto found = elements(xml, name);
  return found.empty() ? std::string_view() : found.front();
}

std::string xml_text(std::string_view escaped) {
  std::string text(escaped);
  for (const auto& [entity, letter] :
       {std::pair{"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&amp;", "&"}})
    replace_all(text, entity, letter);
  return text;
}

std::string as_variable_part(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) {
    return isalnum(letter) != 0 ? toupper(letter) : '_';
  });
  return name;
}

class Indexes {
 public:
  Indexes(Policy& policy, const PackageSettings& settings) : policy_(policy), settings_(settings) {}

  // The settings files that policies/toolchains.json describes.
  void add_copied_settings() {
    for (const ToolchainRule& rule : toolchain_rules()) {
      for (const std::string& root :
           rule.commands.empty() ? std::vector<std::string>{} : rule.roots) {
        for (const auto& [pattern, keys] : rule.copied) {
          for (const std::string& path : settings_.paths(join_path(root, pattern)))
            add_copy(path, path, keys);
        }
      }
    }
  }

  Result<> add_pip() {
    const std::size_t first_rule = policy_.network.allow.size();
    Environment values = settings_.values(
        {"/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf",
         "$XDG_CONFIG_HOME/pip/pip.conf", "$VIRTUAL_ENV/pip.conf", "$PIP_CONFIG_FILE"});
    const auto setting = [&](std::string key, const char* variable) {
      std::string value = settings_.variable({variable});
      for (int spelling = 0; spelling < 2; ++spelling, std::ranges::replace(key, '-', '_')) {
        for (const char* section : {"install.", "global."}) {
          if (value.empty()) value = values[section + key];
        }
      }
      return value;
    };
    const std::string index = setting("index-url", "PIP_INDEX_URL");
    set("PIP_INDEX_URL", allow_urls(index));
    set("PIP_EXTRA_INDEX_URL", allow_urls(setting("extra-index-url", "PIP_EXTRA_INDEX_URL")));
    set("PIP_TRUSTED_HOST", setting("trusted-host", "PIP_TRUSTED_HOST"));
    pass_certificates(policy_, settings_, "PIP_CERT", setting("cert", "PIP_CERT"));
    set("PIP_FIND_LINKS", allow_urls(setting("find-links", "PIP_FIND_LINKS")));

    // A mirror may name the default index among others, or pass its links on.
    const auto is_in_use = [&](const std::string& host) {
      return policy_.network.allows(host, kHttpsPort);
    };
    const bool is_replaced =
        !index.empty() && (has_own_uv_index() || settings_.programs("uv").empty());
    const DefaultIndex usual = find_default_index(Ecosystem::python, settings_);
    if (!is_replaced || (!usual.hosts.empty() && is_in_use(usual.hosts.front())))
      allow_default(usual);
    return in_context(use_proxy(first_rule, setting("proxy", "PIP_PROXY")), "pip's proxy");
  }

  void add_uv() {
    const std::string user_file =
        expand_root("$XDG_CONFIG_HOME/uv/uv.toml", settings_.environment(), settings_.home());
    for (const char* other : {"$UV_CONFIG_FILE", "/etc/xdg/uv/uv.toml", "/etc/uv/uv.toml"}) {
      for (const std::string& path : settings_.paths(other))
        add_copy(path, user_file, keys_of("uv.toml"));
    }
    pass_variables({"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL",
                    "UV_FIND_LINKS", "UV_INDEX_STRATEGY", "UV_INSECURE_HOST", "UV_NATIVE_TLS",
                    "UV_SYSTEM_CERTS"});
  }

  void add_conda() {
    const std::vector<std::string> keys = keys_of(".condarc");
    std::vector<std::string> patterns{"/etc/conda/.condarc", "/etc/conda/condarc",
                                      "$CONDA_PREFIX/.condarc", "$CONDARC"};
    for (const std::string& program : settings_.programs("conda"))
      patterns.insert(patterns.begin() + 2, parent_of(parent_of(program)) + "/.condarc");
    // The sandbox sees none of these, and conda reads each file of this folder.
    for (int number = 0; const std::string& pattern : patterns) {
      for (const std::string& path : settings_.paths(pattern))
        add_copy(path, cat(settings_.home(), "/.conda/condarc.d/", ++number, ".yml"), keys);
    }
    pass_variables({"CONDA_CHANNELS", "CONDA_CHANNEL_ALIAS", "CONDA_DEFAULT_CHANNELS"});
    if (!policy_.set_variables.contains("CONDA_CHANNEL_ALIAS") && !has_copy_with("channel_alias:"))
      allow_default(Ecosystem::conda);
  }

  Result<> add_npm() {
    const std::size_t first_rule = policy_.network.allow.size();
    Environment values = settings_.values({"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc",
                                           "~/.npmrc", "$NPM_CONFIG_USERCONFIG"});
    if (std::string named = settings_.variable({"npm_config_registry", "NPM_CONFIG_REGISTRY"});
        !named.empty())
      values["registry"] = std::move(named);
    const std::string path = join_path(settings_.home(), ".npmrc");
    const std::string copy =
        policy_.generated_files.contains(path) ? policy_.generated_files[path] : "";
    std::string file;
    for (const std::string_view line : split(copy, '\n')) {
      if (!line.substr(0, line.find('=')).contains("registry")) file += cat(line, '\n');
    }
    for (auto& [key, value] : values) value = expanded(value);
    for (const auto& [key, value] : values) {
      if (key != "registry" && !(key.starts_with('@') && key.ends_with(":registry"))) continue;
      file += cat(key, '=', allow_urls(value), '\n');
      if (const auto url = Url::parse(value)) logins_.add_from_npm(*url, values);
    }
    if (!file.empty()) policy_.generated_files[path] = file;
    pass_variables({"YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "YARN_UNSAFE_HTTP_WHITELIST",
                    "BUN_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY", "JSR_URL"});
    // pnpm and Bun fall back on npm's setting, and so does Yarn 1.
    if (!values.contains("registry")) allow_default(Ecosystem::npm);
    if (!values.contains("registry") && !has_copy_with("\nnpmRegistryServer:") &&
        !has_copy_with("\nregistry \"") &&
        !policy_.set_variables.contains("YARN_NPM_REGISTRY_SERVER") &&
        !policy_.set_variables.contains("YARN_REGISTRY"))
      allow_default(Ecosystem::yarn);
    pass_certificates(policy_, settings_, "npm_config_cafile", values["cafile"]);

    std::string proxy = settings_.variable({"npm_config_https_proxy", "npm_config_proxy"});
    for (const char* key : {"https-proxy", "proxy"}) {
      if (proxy.empty() && values[key] != "null" && values[key] != "false") proxy = values[key];
    }
    return in_context(use_proxy(first_rule, proxy, values["noproxy"]), "npm's proxy");
  }

  void add_cargo() {
    const Environment values = without_inline_tables(
        settings_.values({"~/.cargo/config", "~/.cargo/config.toml", "$CARGO_HOME/config.toml"}));
    const bool is_replaced = values.contains("source.crates-io.replace-with");
    std::string file;
    for (const auto& [key, value] : values) {
      const std::string field = key.substr(key.rfind('.') + 1);
      const bool is_place = field == "registry" || field == "index" || field == "directory" ||
                            field == "replace-with";
      if (!is_place || (!key.starts_with("source.") && !key.starts_with("registries."))) continue;
      const std::string_view protocol = value.starts_with("sparse+") ? "sparse+" : "";
      file += cat(key, " = \"", protocol, allow_urls(value.substr(protocol.size())), "\"\n");
      if (const auto url = Url::parse(value.substr(protocol.size())); url && field == "index")
        logins_.add(*url, cargo_token(key.substr(0, key.rfind('.'))));
    }
    // cargo looks for .cargo/config.toml in every parent of the project, including the root.
    if (!file.empty()) policy_.generated_files["/.cargo/config.toml"] = file;
    if (!is_replaced) allow_default(Ecosystem::cargo);
  }

  void add_go() {
    Environment values = settings_.values({"$XDG_CONFIG_HOME/go/env", "$GOENV"});
    const auto setting = [&](const char* name) {
      const std::string value = settings_.variable({name});
      return value.empty() ? values[name] : value;
    };

    const std::string proxies = setting("GOPROXY");
    set("GOPROXY", allow_urls(proxies, ",|"));
    if (proxies.empty()) allow_default(Ecosystem::go);
    for (const char* name : {"GOSUMDB", "GONOSUMDB", "GOPRIVATE"}) set(name, setting(name));
    if (setting("GOSUMDB").empty()) allow_default(Ecosystem::go_sums);
  }

  void add_maven() {
    std::string mirrors;
    std::string profiles;
    std::string active;
    for (const std::string& text : settings_.texts("~/.m2/settings.xml")) {
      const auto first = first_element;
      const auto allow_repository = [&](std::string_view entry) {
        add_maven_login(text, entry);
        return allow_urls(first(entry, "url"));
      };
      // A profile's properties may be secrets, so only its repositories are passed in.
      for (const std::string_view profile : elements(text, "profile")) {
        profiles += cat("<profile><id>", first(profile, "id"), "</id><activation><activeByDefault>",
                        first(profile, "activeByDefault") == "true" ? "true" : "false",
                        "</activeByDefault></activation>");
        for (const auto& [list, name] : {std::pair{"repositories", "repository"},
                                         {"pluginRepositories", "pluginRepository"}}) {
          profiles += cat('<', list, '>');
          for (const std::string_view entry : elements(profile, name))
            profiles += cat('<', name, "><id>", first(entry, "id"), "</id><url>",
                            allow_repository(entry), "</url></", name, '>');
          profiles += cat("</", list, '>');
        }
        profiles += "</profile>\n";
      }
      for (const std::string_view name : elements(text, "activeProfile"))
        active += cat("<activeProfile>", name, "</activeProfile>");
      for (const std::string_view mirror : elements(text, "mirror")) {
        mirrors +=
            cat("<mirror><id>", first(mirror, "id"), "</id><mirrorOf>", first(mirror, "mirrorOf"),
                "</mirrorOf><url>", allow_repository(mirror), "</url></mirror>\n");
      }
    }
    if (!mirrors.contains("<mirrorOf>*") && !mirrors.contains("external:*") &&
        !mirrors.contains("<mirrorOf>central"))
      allow_default(Ecosystem::maven);
    if (!mirrors.empty() || !profiles.empty())
      policy_.generated_files[join_path(settings_.home(), ".m2/settings.xml")] =
          cat("<settings><mirrors>\n", mirrors, "</mirrors><profiles>\n", profiles,
              "</profiles><activeProfiles>", active, "</activeProfiles></settings>\n");
  }

  void add_gradle() { allow_default(Ecosystem::gradle); }

  void add_logins() { logins_.finish(); }

  // The sandbox sees these files anyway, so one that contains a login is covered by a copy without
  // it.
  void add_apt() {
    for (const char* pattern : {"/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list",
                                "/etc/apt/sources.list.d/*.sources", "/etc/apt/mirrors/*.list"}) {
      for (const std::string& file : settings_.files(pattern))
        cover_apt_source(file, read_file(file).value_or(""));
    }
  }

 private:
  // Allows each URL in `text`, and returns the text with credentials removed. A word that does not
  // parse as a URL is kept, so that no package manager falls back to its default index. If such a
  // word may contain a login, it is replaced with an invalid URL.
  std::string allow_urls(std::string_view text, std::string_view dividers = kBlanks) {
    std::string shown;
    while (!text.empty()) {
      const std::string_view word = text.substr(0, text.find_first_of(dividers));
      const auto url = Url::parse(word);
      if (url) open(*url);
      const std::string_view unread = word.contains('@') ? "https://unreadable.invalid/" : word;
      shown += cat(url ? url->public_text() : unread, text.substr(word.size(), 1));
      text.remove_prefix(std::min(text.size(), word.size() + 1));
    }
    return shown;
  }

  static const std::vector<std::string>& keys_of(const std::string& file) {
    return std::ranges::find_if(
               toolchain_rules(),
               [&](const ToolchainRule& rule) { return rule.copied.contains(file); })
        ->copied.at(file);
  }

  // `section` is "registries.NAME".
  [[nodiscard]] std::string cargo_token(const std::string& section) const {
    std::string token =
        settings_.variable({as_variable_part("cargo_" + section + "_token").c_str()});
    if (!token.empty()) return token;
    return settings_.values({"~/.cargo/credentials", "~/.cargo/credentials.toml",
                             "$CARGO_HOME/credentials.toml"})[section + ".token"];
  }

  void add_maven_login(std::string_view settings, std::string_view repository) {
    const auto url = Url::parse(first_element(repository, "url"));
    for (const std::string_view server : elements(settings, "server")) {
      if (!url || first_element(server, "id") != first_element(repository, "id")) continue;
      const auto value = [&](std::string_view name) {
        std::string text = xml_text(first_element(server, name));
        replace_all(text, "${env.", "${");
        return expanded(text);
      };
      logins_.add_basic(*url, value("username"), value("password"));
    }
  }

  // `shown` is `whole` without its logins, and with only the settings that the sandbox gets.
  void open_urls(const std::string& shown, std::string_view whole) {
    for (const Url& url : urls_in(shown)) open(url);
    for (const Url& url : urls_in(whole)) {
      if (!url.credentials.empty() && shown.contains(url.public_text())) logins_.note_index(url);
    }
  }

  // An earlier copy at `target` stays.
  void add_copy(const std::string& path, const std::string& target,
                const std::vector<std::string>& keys) {
    const std::string whole = read_file(path).value_or("");
    std::string text = copy_settings(whole, keys);
    if (text.empty() || policy_.generated_files.contains(target)) return;
    open_urls(text, whole);
    policy_.generated_files[target] = std::move(text);
  }

  [[nodiscard]] bool has_copy_with(std::string_view text) const {
    return std::ranges::any_of(policy_.generated_files, [&](const auto& file) {
      return ('\n' + file.second).contains(text);
    });
  }

  [[nodiscard]] bool has_own_uv_index() const {
    return !settings_.variable({"UV_DEFAULT_INDEX", "UV_INDEX_URL"}).empty() ||
           has_copy_with("default = true") || has_copy_with("\nindex-url");
  }

  // Their values may be lists, with names before the URLs.
  void pass_variables(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      const std::string value = without_logins(settings_.variable({name}));
      open_urls(value, settings_.variable({name}));
      set(name, value);
    }
  }

  // The hosts that were allowed from `first_rule` on are reached through this proxy.
  Result<> use_proxy(std::size_t first_rule, const std::string& url,
                     const std::string& exceptions = "") {
    NetworkPolicy& network = policy_.network;
    const std::optional<Proxy> proxy = TRY(parse_proxy(url));
    const std::vector<std::string> direct = parse_no_proxy(exceptions);
    for (const HostRule& rule : std::span(network.allow).subspan(first_rule)) {
      if (proxy && !is_proxy_exception(direct, rule.pattern, rule.port))
        network.index_proxies[rule.pattern] = *proxy;
    }
    return {};
  }

  void allow_default(Ecosystem ecosystem) {
    allow_default(find_default_index(ecosystem, settings_));
  }

  void allow_default(const DefaultIndex& index) {
    for (const std::string& host : index.hosts) {
      if (const auto rule = parse_host_rule(host))
        policy_.network.allow.push_back({rule->pattern, kHttpsPort, true});
    }
    if (!index.problem.empty()) policy_.notes.push_back({index.problem, index.program});
  }

  void open(const Url& url) {
    logins_.note_index(url);
    if (url.is_on_loopback()) {
      policy_.network.host_ports.push_back(
          url.port.value_or(url.scheme == "http" ? kHttpPort : kHttpsPort));
    } else if (!url.host.contains(':')) {
      policy_.network.allow.push_back({url.host, url.port.value_or(0), true});
    }
  }

  // Expands npm's ${NAME} variables.
  [[nodiscard]] std::string expanded(std::string text) const {
    for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos &&
                             text.find('}', at) != std::string::npos;) {
      const std::size_t size = text.find('}', at) - at;
      const std::string value = settings_.variable({text.substr(at + 2, size - 2).c_str()});
      text.replace(at, size + 1, value);
      at += value.size();
    }
    return text;
  }

  void cover_apt_source(const std::string& file, std::string_view text) {
    std::string shown;
    for (std::string_view line; !text.empty();
         text.remove_prefix(std::min(text.size(), line.size() + 1))) {
      line = text.substr(0, text.find('\n'));
      const std::string_view setting = line.substr(0, line.find('#'));
      if (!line.starts_with('#')) shown += allow_urls(setting) + '\n';
      if (line.find('@', line.find("://")) != std::string_view::npos &&
          policy_.image.rootfs.empty())
        policy_.generated_files[file];
    }
    if (policy_.generated_files.contains(file)) policy_.generated_files[file] = shown;
  }

  void set(const char* variable, const std::string& value) {
    if (!value.empty()) policy_.set_variables.try_emplace(variable, value);
  }

  Policy& policy_;
  const PackageSettings& settings_;
  IndexLogins logins_{policy_, settings_};
};

}  // namespace

Result<> allow_package_indexes(Policy& policy, const PackageSettings& settings) {
  Indexes indexes(policy, settings);
  indexes.add_copied_settings();
  indexes.add_uv();
  TRY(indexes.add_pip());
  TRY(indexes.add_npm());
  indexes.add_conda();
  indexes.add_cargo();
  indexes.add_go();
  indexes.add_maven();
  indexes.add_gradle();
  indexes.add_apt();
  indexes.add_logins();
  return {};
}

}  // namespace sandboxd
