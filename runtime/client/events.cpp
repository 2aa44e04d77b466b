#include "client/events.h"

#include <nlohmann/json.hpp>

#include "client/client.h"
#include "client/report_json.h"
#include "client/workspace_json.h"

namespace sandboxd {

namespace {

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(path_as_text(text));
}

Json fields_of_its_type(const Event& event) {
  switch (event.type) {
    case EventType::subscribed: break;
    case EventType::lost: return {{"count", event.count}};
    case EventType::run_started: return {{"kind", event.kind}, {"command", event.text}};
    case EventType::run_ended: {
      const Report report = event.report.value_or(Report{});
      return {{"kind", event.kind},
              {"command", event.text},
              {"return_code", report.exit_status()},
              {"report", public_json(report)}};
    }
    case EventType::files_changed:
      return {{"count", event.count}, {"paths", paths_as_json(event.paths)}};
    case EventType::usage: {
      const UsageSample usage = event.usage.value_or(UsageSample{});
      return {{"memory_bytes", usage.memory},
              {"disk_bytes", usage.disk},
              {"pids", usage.tasks},
              {"cpus", usage.cpus},
              {"limits",
               {{"memory_bytes", usage.memory_limit},
                {"disk_bytes", usage.disk_limit},
                {"cpus", usage.cpu_limit},
                {"pids", usage.task_limit}}}};
    }
    case EventType::denial:
      return {{"kind", event.kind}, {"denied", event.text}, {"count", event.count}};
    case EventType::question:
      return {{"kind", event.kind}, {"id", event.subject_id}, {"question", event.text}};
    case EventType::answer:
      return {{"kind", event.kind}, {"id", event.subject_id}, {"allowed", event.success}};
    case EventType::journal:
      return {{"kind", event.kind}, {"summary", event.text}, {"success", event.success}};
  }
  return Json::object();
}

}  // namespace

Result<> follow_events(const Fd& connection, const SubscribeRequest& request,
                       const std::function<Result<>(const Event&)>& on_event) {
  TRY(send_request(connection, request));
  while (true) TRY(on_event(TRY(await_reply<Event>(connection))));
}

std::string_view name_of(EventType type) {
  constexpr std::array kNames{"subscribed", "lost",   "run_started", "run_ended", "files_changed",
                              "usage",      "denial", "question",    "journal",   "answer"};
  return kNames.at(std::to_underlying(type));
}

Json public_json(const Event& event) {
  Json json{{"type", name_of(event.type)},
            {"time", format_time(event.time)},
            {"workspace_id", text_or_null(event.origin.workspace_id)},
            {"source_path", text_or_null(event.origin.source)},
            {"owner", text_or_null(event.origin.owner)},
            {"run_id", text_or_null(event.origin.run_id)}};
  json.update(fields_of_its_type(event));
  return json;
}

}  // namespace sandboxd
