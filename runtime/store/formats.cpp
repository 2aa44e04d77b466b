// Every disk format of the daemon. A name in quotes here is a promise to users who have stored it.
// docs/architecture.md says how to add a field.
#include "store/formats.h"

#include <nlohmann/json.hpp>

#include "model/client_file.h"
#include "model/image.h"
#include "store/format.h"
#include "store/records.h"
#include "store/workspace_record.h"

namespace sandboxd {

// NOLINTBEGIN(misc-use-anonymous-namespace): argument-dependent lookup would not find them there.

static void list_fields(Fields& field, Repository& repository) {
  field("top", repository.top);
  field("git_folder", repository.git_folder);
  field("own_folder", repository.own_folder);
}

static void list_fields(Fields& field, ImagePolicy& image) {
  field("rootfs", image.rootfs);
  field("as_root", image.as_root);
}

static void list_fields(Fields& field, GitUser& user) {
  field("home", user.home);
  field("config_home", user.config_home);
  field("global_config", user.global_config);
}

static void list_fields(Fields& field, WorkspaceOptions& options) {
  field("home", options.home);
  field("image", options.image);
  field("is_offline", options.is_offline);
  field("deadline", options.deadline);
  field("pauses_at_deadline", options.pauses_at_deadline);
  field("is_paused", options.is_paused);
  field("labels", options.labels);
  field("variables", options.variables);
}

static void list_fields(Fields& field, WorkspaceRecord& record) {
  field("id", record.id);
  field("owner", record.owner);
  field("source", record.source);
  field("started_in", record.started_in);
  field("default_for", record.default_for);
  field("bases", record.bases);
  field("git_bases", record.git_bases);
  field("repository", record.repository);
  field("protect_on_apply", record.protect_on_apply);
  field("image", record.image);
  field("created", record.created);
  field("last_used", record.last_used);
  field("lifetime", record.lifetime);
  field("bytes", record.bytes);
  field("maybe_incomplete", record.maybe_incomplete);
  field("source_time", record.source_time);
  field("git_user", record.git_user);
  field.sparse("is_for_project", record.is_for_project);
  field.sparse("last_command", record.last_command);
  field.sparse("last_applied", record.last_applied);
  field.sparse("allowed_hosts", record.allowed_hosts);
  field.sparse("options", record.options);
}

static void list_fields(Fields& field, UndoRecord& undo) {
  field("id", undo.id);
  field("workspace", undo.workspace);
  field("applied", undo.applied);
  field("bytes", undo.bytes);
  field("overwritten", undo.overwritten);
  field("problem", undo.problem);
}

static void list_fields(Fields& field, BaseRecord& base) {
  field("id", base.id);
  field("source", base.source);
  field("skipped", base.skipped);
  field("reusable", base.reusable);
  field("bytes", base.bytes);
  field("created", base.created);
}

static void list_fields(Fields& field, ImageInfo& image) {
  field("name", image.name);
  field("digest", image.digest);
  field("origin", image.origin);
  field("bytes", image.bytes);
  field("created", image.created);
  field("environment", image.environment);
}

static void list_fields(Fields& field, KeyLimits& limits) {
  field("requests_per_minute", limits.requests_per_minute);
  field("workspaces", limits.workspaces);
  field("memory", limits.memory);
  field("disk", limits.disk);
}

static void list_fields(Fields& field, KeyInfo& key) {
  field("name", key.name);
  field.choice("role", key.role,
               {{Role::viewer, "viewer"}, {Role::developer, "developer"}, {Role::admin, "admin"}});
  field("limits", key.limits);
  field("created", key.created);
}

static void list_fields(Fields& field, KeyFile::Entry& entry) {
  field("info", entry.info);
  field("hash", entry.hash);
}

static void list_fields(Fields& field, KeyFile& file) { field("keys", file.keys); }

static void list_fields(Fields& field, ClientFile& file) {
  field("id", file.id);
  field("workspace_id", file.workspace_id);
  field("content", file.content);
  field("tags", file.tags);
}

static void list_fields(Fields& field, BaselineRecord::Note& note) {
  field.sparse("since", note.since);
  field.sparse("mode", note.mode);
  field.sparse("inode", note.inode);
  field.sparse("changed", note.changed);
  field.sparse("hash", note.hash);
  field.sparse("size", note.size);
  field.sparse("hides", note.hides);
  field.sparse("disputed", note.disputed);
  field.sparse("applied", note.applied);
  field.sparse("rebased_to", note.rebased_to);
  field.sparse("earlier_hash", note.earlier_hash);
  field.sparse("earlier_mode", note.earlier_mode);
}

static void list_fields(Fields& field, BaselineRecord& baseline) {
  field("looked", baseline.command_started);
  field("notes", baseline.notes);
  field("prune_due", baseline.prune_due);
  field.sparse("dropped", baseline.dropped);
}

static void list_fields(Fields& field, ApplyJournal::Step& step) {
  field("path", step.path);
  field.sparse("removes", step.removes);
  field.sparse("adds", step.adds);
  field.sparse("old_mode", step.old_mode);
  field.sparse("new_mode", step.new_mode);
  field.sparse("old_content", step.old_content);
  field.sparse("new_content", step.new_content);
  field.sparse("folder_inode", step.folder_inode);
}

static void list_fields(Fields& field, ApplyJournal& journal) {
  using enum ApplyJournal::Phase;
  field("source", journal.source);
  field("token", journal.token);
  field.choice("phase", journal.phase,
               {{staging, "staging"}, {swapping, "swapping"}, {done, "done"}});
  field.sparse("staged_at", journal.staged_at);
  field("steps", journal.steps);
}

static void list_fields(Fields& field, LayerJournal::Step& step) {
  using enum LayerJournal::Action;
  field("path", step.path);
  field.choice("action", step.action,
               {{make_folder, "make_folder"},
                {set_mode, "set_mode"},
                {make_opaque, "make_opaque"},
                {put, "put"},
                {hide, "hide"},
                {drop, "drop"}});
  field.sparse("mode", step.mode);
}

static void list_fields(Fields& field, LayerJournal& journal) {
  field("steps", journal.steps);
  field.sparse("draft", journal.draft);
}

static void list_fields(Fields& field, Manifest::Item& item) {
  field.sparse("mode", item.mode);
  field.sparse("modified", item.modified);
  field.sparse("text", item.text);
  field.sparse("opaque", item.opaque);
  field.sparse("inode", item.inode);
  field.sparse("changed", item.changed);
  field.sparse("hash", item.hash);
  field.sparse("pack", item.pack);
  field.sparse("offset", item.offset);
  field.sparse("size", item.size);
}

static void list_fields(Fields& field, Manifest& manifest) {
  field("items", manifest.items);
  field.sparse("base", manifest.base);
  field.sparse("folders", manifest.folders);
}

static void list_fields(Fields& field, ManifestDigests& digests) {
  field("blob", digests.blob);
  field("of_folder", digests.of_folder);
}

static void list_fields(Fields& field, RestoredBlobs& restored) {
  field("blob_of", restored.blob_of);
}

static void list_fields(Fields& field, BlobChecksums::Blob& blob) {
  field("hash", blob.hash);
  field("changed", blob.changed);
  field("size", blob.size);
}

static void list_fields(Fields& field, BlobChecksums& checksums) {
  field("blobs", checksums.blobs);
}

// NOLINTEND(misc-use-anonymous-namespace)

namespace {

// The values here are the defaults of version 1. They must not follow today's.
void workspace_1_to_2(Json& record) { fill_in(record, "owner", "local"); }

void keys_1_to_2(Json& file) {
  for (Json& key : file["keys"]) {
    name_the_number(key["info"], "role", {"viewer", "developer", "admin"});
    Json& limits = key["info"]["limits"];
    fill_in(limits, "requests_per_minute", 6000);
    fill_in(limits, "workspaces", 16);
    fill_in(limits, "memory", 8 * kGiB);
    fill_in(limits, "disk", 20 * kGiB);
  }
}

void client_file_1_to_2(Json& file) {
  if (file.value("is_open", false)) file["tags"].push_back("open");
  if (file.value("is_running", false)) file["tags"].push_back("running");
  file.erase("is_open");
  file.erase("is_running");
}

void apply_journal_1_to_2(Json& journal) {
  name_the_number(journal, "phase", {"staging", "swapping", "done"});
}

template <class Record>
constexpr std::array<Migration, 0> kMigrationsOf{};
template <>
constexpr std::array kMigrationsOf<WorkspaceRecord>{workspace_1_to_2};
template <>
constexpr std::array kMigrationsOf<KeyFile>{keys_1_to_2};
template <>
constexpr std::array kMigrationsOf<ClientFile>{client_file_1_to_2};
template <>
constexpr std::array kMigrationsOf<ApplyJournal>{apply_journal_1_to_2};

}  // namespace

template <class Record>
std::string to_stored(const Record& record) {
  return Fields::write_file(record, kMigrationsOf<Record>);
}

template <class Record>
Result<Record> from_stored(std::string_view text) {
  return Fields::read_file<Record>(text, kMigrationsOf<Record>);
}

#define STORED(Record)                           \
  template std::string to_stored(const Record&); \
  template Result<Record> from_stored(std::string_view)

STORED(WorkspaceRecord);
STORED(BaseRecord);
STORED(ImageInfo);
STORED(KeyFile);
STORED(ClientFile);
STORED(BaselineRecord);
STORED(ApplyJournal);
STORED(LayerJournal);
STORED(UndoRecord);
STORED(Manifest);
STORED(ManifestDigests);
STORED(RestoredBlobs);
STORED(BlobChecksums);

}  // namespace sandboxd
