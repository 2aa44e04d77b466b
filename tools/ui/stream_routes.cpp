// The routes whose responses go on, with one JSON value on each line.

#include "client/events.h"
#include "tools/ui/route.h"

namespace sandboxd::ui {
namespace {

// Passes the daemon's replies on, until `line_for` gives nothing for one or either side has gone.
Result<Json> relay(const PageCall& call, const Fd& daemon, const Request& request,
                   const std::function<std::optional<Json>(Received<Reply>&)>& line_for) {
  TRY(send_request(daemon, request));
  Result<Received<Reply>> reply = TRY(receive_reply(daemon));
  if (const auto* error = reply->as<Error>()) return fail(*error);
  mcp::HttpConnection& browser = call.exchange.connection();
  browser.close_after_response();
  TRY(browser.begin_chunks(call.exchange.stamped(
      {.headers = {{{"Content-Type", "application/x-ndjson"}, {"Cache-Control", "no-store"}}}})));
  for (HeartbeatMonitor silence; reply; silence.end()) {
    if (reply->as<Alive>() == nullptr) {
      const std::optional<Json> line = line_for(*reply);
      if (!line) break;
      TRY(browser.send_chunk(dump_json(*line) + '\n'));
    }
    std::array events{readable(daemon.get()), readable(browser.stream().socket())};
    while (events[0].revents == 0) {
      TRY(silence.wait(events));
      if (events[1].revents != 0) return Json();
    }
    reply = read_message(daemon);
  }
  TRY(browser.send_chunk(""));
  return Json();
}

Result<Json> stream_events(const PageCall& call) {
  const Fd daemon = TRY(call.flag("start") ? connect_to_daemon(call.locations) : call.connect());
  return relay(call, daemon, SubscribeRequest{.is_page = true}, [](Received<Reply>& reply) {
    const Event* event = reply.as<Event>();
    return event == nullptr ? std::nullopt : std::optional(public_json(*event));
  });
}

Result<Json> stream_output(const PageCall& call) {
  const JobRequest request{
      .job_id = call.text("id"), .action = JobAction::follow, .wait = std::chrono::days(7)};
  return relay(
      call, TRY(call.connect()), request, [](Received<Reply>& reply) -> std::optional<Json> {
        const Output* output = reply.as<Output>();
        if (output == nullptr) return std::nullopt;
        std::string text;
        for (const OutputExcerpt* stream : {&output->standard_output, &output->standard_error})
          text += cat(stream->head, stream->omitted > 0 ? omission_marker(stream->omitted) : "",
                      stream->tail);
        return Json(std::move(text));
      });
}

}  // namespace

void add_stream_routes(Routes& routes) {
  routes.calls["events"] = stream_events;
  routes.calls["output"] = stream_output;
  routes.calls["start"] = [](const PageCall& call) -> Result<Json> {
    TRY(connect_to_daemon(call.locations));
    return Json();
  };
}

}  // namespace sandboxd::ui
