// A workspace's artifacts, as rootfs/kernel/artifact_store.py keeps them. They are read from here
// so that looking starts no sandbox. A workload can write all of it, so no link is followed.

#include <fcntl.h>

#include "base/files.h"
#include "base/names.h"
#include "base/path.h"
#include "store/workspace_folder.h"
#include "tools/ui/route.h"

namespace sandboxd::ui {
namespace {

constexpr std::size_t kLargestIndex = 16 * kMiB;
constexpr std::size_t kMostIndexValues = 1'000'000;
constexpr std::size_t kLargestArtifact = 256 * kMiB;

Result<std::string> read_stored(const PageCall& call, const std::string& path, std::size_t limit) {
  const std::string id = call.text("workspace");
  TRY(check_name(id));
  const Folder data =
      TRY(Folder::open(WorkspaceFolder{cat(call.locations.workspaces_folder(), '/', id)}.data()));
  const Fd file = TRY(data.open_file("artifacts/" + path, O_RDONLY | O_NONBLOCK));
  if (!S_ISREG(TRY(stat_of(file.get())).st_mode)) return invalid("that artifact is not a file");
  return read_all(file.get(), limit);
}

// Python escapes a byte of a name that is not UTF-8 as half of a surrogate pair, which JSON lacks.
std::string without_lone_surrogates(std::string json) {
  for (std::size_t at = json.find('\\'); at < json.size(); at = json.find('\\', at + 2)) {
    const std::string escape = json.substr(at, 4);
    if (escape == "\\udc") json.replace(at, 6, "\\ufffd");
    if (escape >= "\\ud8" && escape < "\\udc") at += 6;
  }
  return json;
}

Json describe_artifact(const PageCall& call, const Json& artifact) {
  const std::string name = text_member(artifact, "name");
  Json versions = Json::array();
  for (const Json& version : member(artifact, "versions")) {
    const std::uint64_t number = unsigned_value(member(version, "version")).value_or(0);
    const Json& time = member(version, "time");
    versions.push_back({{"version", number},
                        {"size", unsigned_value(member(version, "size")).value_or(0)},
                        {"time", time.is_number() ? time : Json(0)}});
    if (member(version, "is_copied") == true)
      versions.back()["url"] =
          call.sign("artifact",
                    {{"workspace", call.text("workspace")},
                     {"path", cat(text_member(artifact, "artifact_id"), '/', number, '/', name)}});
  }
  return {{"id", text_member(artifact, "artifact_id")},
          {"name", name},
          {"path", text_member(artifact, "path")},
          {"category", text_member(artifact, "category")},
          {"type", media_type_of(name)},
          {"versions", std::move(versions)}};
}

Result<Json> list_artifacts(const PageCall& call) {
  TRY(call.ask<JobList>(ListJobsRequest{call.text("workspace")}));
  const auto text = read_stored(call, "index.json", kLargestIndex);
  Json listed = Json::array();
  if (!text && text.error().error_number == ENOENT) return listed;
  const Json index = TRY(in_context(
      parse_json(without_lone_surrogates(TRY(text)), kMostIndexValues), "the index of artifacts"));
  for (const Json& artifact : member(index, "artifacts")) {
    if (Json described = describe_artifact(call, artifact); !described["versions"].empty())
      listed.push_back(std::move(described));
  }
  return listed;
}

Result<Json> send_artifact(const PageCall& call) {
  call.send_file(call.text("path"), TRY(read_stored(call, call.text("path"), kLargestArtifact)));
  return Json();
}

}  // namespace

void add_artifact_routes(Routes& routes) {
  routes.calls["artifacts"] = list_artifacts;
  routes.files["artifact"] = send_artifact;
}

}  // namespace sandboxd::ui
