#include <unistd.h>

#include "base/base64.h"
#include "base/files.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "egress/protocols/dns.h"
#include "egress/protocols/http_requests.h"
#include "egress/protocols/tls_hello.h"
#include "git/ignore_rules.h"
#include "git/index.h"
#include "host/git_config.h"
#include "host/settings_copy.h"
#include "host/system_credentials.h"
#include "ipc/gateway_messages.h"
#include "ipc/init_messages.h"
#include "ipc/messages.h"
#include "ipc/record_codec.h"
#include "ipc/tree_stream.h"
#include "model/client_file.h"
#include "model/image.h"
#include "policy/command_rules.h"
#include "policy/config.h"
#include "policy/policy_file.h"
#include "policy/url.h"
#include "seccomp/profile.h"
#include "store/formats.h"
#include "store/records.h"
#include "store/workspace_record.h"
#include "tests/fuzz/targets.h"

namespace sandboxd::fuzz {
namespace {

template <class... Message>
void round_trip(std::string_view bytes) {
  const auto check_one = []<class One>(const Result<One>& message) {
    if (message) require(decode<One>(encode(*message)) == *message);
  };
  (check_one(decode<Message>(bytes)), ...);
}

template <class... Record>
void store_again(std::string_view bytes) {
  const auto check_one = []<class One>(const Result<One>& record) {
    if (record) require(from_stored<One>(to_stored(*record)) == *record);
  };
  (check_one(from_stored<Record>(bytes)), ...);
}

}  // namespace

// Whatever can be read, in any version, must survive being written and read again.
void stored_file(std::string_view bytes) {
  store_again<WorkspaceRecord, BaseRecord, ImageInfo, KeyFile, ClientFile, BaselineRecord,
              ApplyJournal, LayerJournal, UndoRecord, Manifest, ManifestDigests, RestoredBlobs,
              BlobChecksums>(bytes);
}

void messages(std::string_view bytes) {
  round_trip<Request, Reply, InitRequest, InitReply, ShepherdRequest, ShepherdEvent, GatewayRequest,
             GatewayEvent>(bytes);
  best_effort(decode_record<FileReply>(bytes));
  auto [ours, theirs] = make_socket_pair().value();
  require(write_all(theirs.get(), bytes).has_value());
  theirs.reset();
  best_effort(receive_frame(ours, kNever));
}

void tree_stream(std::string_view bytes) {
  const std::string top = cat(current_folder().value(), "/tree-", getpid());
  require(Folder::create(top + "/into").has_value());
  best_effort(receive_tree(make_sealed_file("tree", bytes).value().get(), top + "/into", "name"));
  require(Folder::open(top).value().names().value() == std::vector<std::string>{"into"});
  require(remove_tree(top).has_value());
}

void policy(std::string_view bytes) {
  best_effort(parse_seccomp_profile("profile", bytes));
  // A policy can name other files, and only built-in ones are to be read.
  const auto document = parse_document("policy", bytes);
  if (!document) return;
  const Node* seccomp = document->find("seccomp");
  for (const Node* name :
       {document->find("extends"), seccomp != nullptr ? seccomp->find("profile") : nullptr}) {
    if (name != nullptr && name->text != "default" && name->text != "strict") return;
  }
  const Fd file = make_sealed_file("policy", bytes).value();
  if (const auto loaded = load_policy(file.proc_path(), {}, {"/nowhere", "/nowhere"}))
    best_effort(profile_of(loaded->seccomp));
  best_effort(load_config(file.proc_path()));
}

void settings(std::string_view bytes) {
  const std::string text(bytes);
  if (const auto host = normalize_host(bytes)) require(normalize_host(*host) == *host);
  if (const auto url = Url::parse(bytes))
    require(Url::parse(url->public_text()).value().host == url->host);
  best_effort(parse_size(bytes));
  best_effort(parse_duration(bytes));
  best_effort(parse_time(text));
  best_effort(from_base64(bytes));
  require(from_base64(to_base64(bytes)) == text);
  require(is_utf8(printable(bytes)) && is_utf8(to_valid_utf8(bytes)));
  best_effort(check_denied_commands({"rm -rf /*", "sudo"}, {"sh", "-c", text}));
  // A setting must not turn into another on its way into a sandbox.
  for (const GitSetting& setting : parse_git_config(bytes)) {
    if (setting.section == "core" && setting.key == "key" && !text.contains('\r'))
      require(parse_git_config(setting.text()) == std::vector{setting});
  }
  best_effort(holds_password(bytes));
  best_effort(urls_in(copy_settings(bytes, {"*", "!cache"})));
  best_effort(is_proxy_exception(parse_no_proxy(bytes), "192.0.2.1", kHttpPort));
  IgnoreRules rules;
  rules.add("", bytes);
  best_effort(rules.matches("src/deep/main.c", false));
}

// A split index gets the bytes after the marker as its shared one.
void git_index(std::string_view bytes) {
  const std::size_t marker = std::min(bytes.find("DIRC", 1), bytes.size());
  const auto read_shared = [&](const std::string& /*name*/) -> Result<std::string> {
    return std::string(bytes.substr(marker));
  };
  auto index = GitIndex::parse(bytes.substr(0, marker), read_shared);
  if (!index) return;
  best_effort(index->tracks("app/main.c"));
  const auto again =
      GitIndex::parse(index->body() + std::string(index->id_size, '\0'), read_shared);
  if (again && again->id_size == index->id_size)
    require(again->stages_the_same_as(*index) && again->has_the_flags_of(*index));
}

void dns(std::string_view bytes) {
  const auto query = DnsQuery::parse(bytes);
  if (query) require(query->response(1).starts_with(bytes.substr(0, 2)));
}

// Once it has an answer, more bytes must not change it.
void tls_hello(std::string_view bytes) {
  const auto whole = read_server_name(bytes);
  const auto half = read_server_name(bytes.substr(0, bytes.size() / 2));
  if (half && *half) require(whole && *whole == *half);
}

// Where the stream is cut must not matter.
void egress_http(std::string_view bytes) {
  const auto whole = HttpRequests("allowed.test", std::nullopt).feed(bytes);
  HttpRequests in_parts("allowed.test", std::nullopt);
  const auto first = in_parts.feed(bytes.substr(0, bytes.size() / 2));
  const auto second = first ? in_parts.feed(bytes.substr(bytes.size() / 2)) : first;
  require(whole ? second && *first + *second == *whole : !second);
  best_effort(HttpRequests("allowed.test", "").feed(bytes));
}

}  // namespace sandboxd::fuzz
