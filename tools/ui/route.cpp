#include "tools/ui/route.h"

#include <algorithm>

namespace sandboxd::ui {
namespace {

// A browser seeks in a video by asking for one range, "bytes=FIRST-[LAST]".
void cut_to_range(std::string_view range, mcp::HttpResponse& response) {
  constexpr std::string_view kUnit = "bytes=";
  const std::size_t dash = range.find('-');
  if (!range.starts_with(kUnit) || dash == std::string_view::npos) return;
  const std::size_t size = response.body.size();
  const std::size_t first =
      parse_number<std::size_t>(range.substr(kUnit.size(), dash - kUnit.size())).value_or(size);
  const std::size_t last =
      std::min(parse_number<std::size_t>(range.substr(dash + 1)).value_or(size), size - 1);
  if (first >= size || first > last) return;
  response.status = 206;
  response.headers.add("Content-Range", cat("bytes ", first, '-', last, '/', size));
  response.body = response.body.substr(first, last - first + 1);
}

}  // namespace

Result<Fd> PageCall::connect() const {
  auto daemon = connect_to_running_daemon(locations);
  if (daemon || daemon.error().kind != ErrorKind::not_found) return daemon;
  return fail(ErrorKind::disconnected, "the daemon is not running");
}

void PageCall::send_file(const std::string& name, std::string_view content) const {
  mcp::HttpResponse response{
      .headers = {{{"Content-Type", std::string(media_type_of(name))},
                   {"Content-Security-Policy",
                    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
                    "frame-ancestors 'self'"},
                   {"X-Content-Type-Options", "nosniff"},
                   {"Referrer-Policy", "no-referrer"},
                   {"Accept-Ranges", "bytes"}}},
      .body = std::string(content)};
  cut_to_range(exchange.request.headers.get("range"), response);
  exchange.respond(std::move(response));
}

std::string_view media_type_of(std::string_view name) {
  static const std::map<std::string, std::string_view> types{{"png", "image/png"},
                                                             {"jpg", "image/jpeg"},
                                                             {"jpeg", "image/jpeg"},
                                                             {"gif", "image/gif"},
                                                             {"webp", "image/webp"},
                                                             {"avif", "image/avif"},
                                                             {"bmp", "image/bmp"},
                                                             {"ico", "image/x-icon"},
                                                             {"svg", "image/svg+xml"},
                                                             {"mp4", "video/mp4"},
                                                             {"mov", "video/mp4"},
                                                             {"webm", "video/webm"},
                                                             {"mp3", "audio/mpeg"},
                                                             {"wav", "audio/wav"},
                                                             {"ogg", "audio/ogg"},
                                                             {"flac", "audio/flac"},
                                                             {"html", "text/html; charset=utf-8"},
                                                             {"htm", "text/html; charset=utf-8"}};
  const auto found = types.find(lowercase(name.substr(name.rfind('.') + 1)));
  return found == types.end() ? "application/octet-stream" : found->second;
}

}  // namespace sandboxd::ui
