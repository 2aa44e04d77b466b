#pragma once

#include <string_view>

namespace sandboxd::fuzz {

// Each takes any bytes. It aborts if a property fails, and a sanitizer does for any other fault.

void messages(std::string_view bytes);
void stored_file(std::string_view bytes);
void tree_stream(std::string_view bytes);
void policy(std::string_view bytes);
void settings(std::string_view bytes);
void git_index(std::string_view bytes);
void dns(std::string_view bytes);
void tls_hello(std::string_view bytes);
void egress_http(std::string_view bytes);

void mediated_request(std::string_view bytes);
void mediated_response(std::string_view bytes);
void credentials(std::string_view bytes);
void json_rpc(std::string_view bytes);
void http_server(std::string_view bytes);
void manifest(std::string_view bytes);
void source(std::string_view bytes);
void plan(std::string_view bytes);
void peers_file(std::string_view bytes);
void e2b_form(std::string_view bytes);
void e2b_request(std::string_view bytes);

void image_reference(std::string_view bytes);
void image_manifest(std::string_view bytes);
void registry_challenge(std::string_view bytes);
void docker_config(std::string_view bytes);

void require(bool property);

}  // namespace sandboxd::fuzz
