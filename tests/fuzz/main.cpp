// One program for all targets, since linking is most of the cost of each. FUZZ_TARGET chooses.
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <map>

#include "base/environment.h"
#include "base/error.h"
#include "tests/fuzz/targets.h"

namespace sandboxd::fuzz {

void require(bool property) {
  if (!property) std::abort();
}

}  // namespace sandboxd::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sandboxd::fuzz;
  static const auto target = [] {
    sandboxd::best_effort(std::signal(SIGPIPE, SIG_IGN));
    const std::map<std::string, void (*)(std::string_view)> targets{
        {"messages", messages},
        {"stored_file", stored_file},
        {"tree_stream", tree_stream},
        {"policy", policy},
        {"settings", settings},
        {"git_index", git_index},
        {"dns", dns},
        {"tls_hello", tls_hello},
        {"egress_http", egress_http},
        {"image_reference", image_reference},
        {"image_manifest", image_manifest},
        {"registry_challenge", registry_challenge},
        {"docker_config", docker_config},
        {"mediated_request", mediated_request},
        {"mediated_response", mediated_response},
        {"credentials", credentials},
        {"json_rpc", json_rpc},
        {"http_server", http_server},
        {"manifest", manifest},
        {"source", source},
        {"peers_file", peers_file},
        {"e2b_form", e2b_form},
        {"e2b_request", e2b_request},
        {"plan", plan}};
    return targets.at(sandboxd::environment_value("FUZZ_TARGET"));
  }();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
