#pragma once

#include <atomic>

#include "base/names.h"
#include "tools/ui/route.h"

namespace sandboxd::ui {

// Serves the review page, and lets only the holder of its token use it.
//
// The token goes in a header and never in a cookie, since a cookie would also go to the ports that
// sandboxes publish on this host.
class PageServer {
 public:
  PageServer(Locations locations, const std::function<Json()>& doctor);

  [[nodiscard]] std::string path_with_token() const { return "/?token=" + token_; }
  // For a command line, which other users can read. It leads to the token once.
  [[nodiscard]] std::string path_for_one_use() const { return "/open/" + one_use_code_; }
  // Serves until the process ends.
  void run(Fd listener);

 private:
  void serve(mcp::HttpExchange& exchange);
  void serve_call(mcp::HttpExchange& exchange, std::string_view name);
  void serve_signed_file(mcp::HttpExchange& exchange, std::string_view signed_part);
  void follow(const Route& route, mcp::HttpExchange& exchange, Json arguments);
  [[nodiscard]] std::string signature_of(std::string_view route, std::string_view arguments) const;

  Locations locations_;
  const std::string token_ = random_hex(24);
  const std::string one_use_code_ = random_hex(24);
  std::atomic<bool> is_code_used_ = false;
  Routes routes_;
};

}  // namespace sandboxd::ui
