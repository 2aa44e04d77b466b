#include "workspace/worker/update/layer_writer.h"

#include <cstdio>

#include "base/chunk.h"
#include "base/files.h"
#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/remove_tree.h"
#include "store/formats.h"
#include "workspace/worker/upper_whiteout.h"

namespace sandboxd {

namespace {

using Action = LayerJournal::Action;
using Showing = LayerStep::Showing;

constexpr const char* kStagedBaseline = "baseline.json";

Result<> rewrite_in_place(const Folder& shown, const std::string& name, const Folder& staging,
                          const std::string& staged) {
  const Fd from = TRY(staging.open_file(staged, O_RDONLY | O_NONBLOCK));
  const struct stat status = TRY(stat_of(from.get()));
  const Fd to = TRY(shown.open_file(name, O_WRONLY | O_NONBLOCK));
  const std::span<char> chunk = chunk_buffer();
  while (const ssize_t count = read(from.get(), chunk.data(), chunk.size())) {
    TRY(check(count, "read ", name));
    TRY(write_all(to.get(), {chunk.data(), static_cast<std::size_t>(count)}));
  }
  TRY(check(ftruncate(to.get(), status.st_size), "set the size of ", name));
  return copy_mode_and_times(status, to.get());
}

Result<> remove_through_mount(const Folder& shown, const Folder& upper, const std::string& name) {
  if (remove_tree(shown, name)) return {};
  // Whiteouts count as entries once the source has lost their folder.
  const Folder inside = TRY(upper.open_folder(name));
  for (const std::string& child : TRY(inside.names())) TRY(remove_tree(inside, child));
  return remove_tree(shown, name);
}

// `shown` and `upper` are the step's parent folder, in the mount and in the layer.
Result<> act_out(const LayerStep& step, const Folder& shown, const Folder& upper,
                 const std::string& draft) {
  const std::string name = name_of(step.path);
  const bool only_tells = step.action == Action::drop && !upper.status(name);
  // The source has the entry already, and it can only be created where it does not show.
  const bool is_new = step.showing == Showing::created || (only_tells && S_ISDIR(step.new_type));
  if (is_new && !upper.status(name)) TRY(make_upper_whiteout(upper, name));
  const auto old = shown.status(name);
  // A program has found the new folder by itself, and is using it.
  if (old && only_tells && S_ISDIR(old->st_mode) && S_ISDIR(step.new_type)) return {};

  if (step.new_type == 0) {
    if (!old)
      TRY(S_ISDIR(step.old_type) ? shown.make_folder(name, S_IRWXU)
                                 : shown.write_new(name, "", 0600));
    return remove_through_mount(shown, upper, name);
  }
  const bool renames = old && !S_ISDIR(old->st_mode) && !S_ISDIR(step.new_type);
  if (old && !renames) TRY(remove_through_mount(shown, upper, name));
  if (S_ISDIR(step.new_type)) return shown.make_folder(name, S_IRWXU);
  if (renames) {
    TRY(shown.write_new(draft, "", 0600));
    if (renameat(shown.get(), draft.c_str(), shown.get(), name.c_str()) < 0)
      return remove_tree(shown, draft);
  }
  return write_all(TRY(shown.open_file(name, O_WRONLY | O_CREAT)).get(), "\n");
}

}  // namespace

Result<LayerWriter> LayerWriter::open(const WorkspaceFolder& workspace, Folder project) {
  return LayerWriter(workspace, TRY(Folder::create(workspace.upper())), std::move(project));
}

Result<Folder> LayerWriter::start_staging() const {
  TRY(recover());
  return Folder::create(workspace_.incoming());
}

Result<> LayerWriter::commit(const std::vector<LayerStep>& steps, const Baseline* baseline) const {
  if (baseline != nullptr) TRY(baseline->save(join_path(workspace_.incoming(), kStagedBaseline)));
  const LayerJournal journal{{steps.begin(), steps.end()}, draft_};
  TRY(replace_file(workspace_.layer_journal(), to_stored(journal), Durability::survives_crash));
  return finish(steps);
}

Result<> LayerWriter::recover() const {
  // The journal is replaced whole, so only a power cut can damage it, and then the layer is in
  // doubt anyway.
  const auto journal =
      from_stored<LayerJournal>(read_file(workspace_.layer_journal(), kGiB).value_or(""));
  if (!journal) return remove_tree(workspace_.incoming());
  std::vector<LayerStep> steps;
  steps.reserve(journal->steps.size());
  for (const LayerJournal::Step& step : journal->steps) {
    steps.push_back({step, Showing::none});
    if (const auto parent = upper_.open_folder(parent_of(step.path));
        parent && !journal->draft.empty())
      TRY(remove_tree(*parent, journal->draft));
  }
  return finish(steps);
}

Result<> LayerWriter::finish(const std::vector<LayerStep>& steps) const {
  const Folder staging = TRY(Folder::open(workspace_.incoming()));
  for (std::size_t number = 0; number < steps.size(); ++number)
    TRY(in_context(perform(steps[number], staging, cat(number)), steps[number].path));
  if (staging.status(kStagedBaseline))
    TRY(check(renameat(staging.get(), kStagedBaseline, AT_FDCWD, workspace_.baseline().c_str()),
              "store the baseline"));
  TRY(remove_tree(workspace_.layer_journal()));
  return remove_tree(workspace_.incoming());
}

// A folder that the overlay has in use must be copied up by the overlay itself.
Result<> LayerWriter::set_folder_mode(const LayerStep& step, const Folder& parent) const {
  const std::string name = name_of(step.path);
  if (step.action == Action::make_folder && parent.open_folder(name)) return {};
  if (const auto shown = step.showing == Showing::none ? Folder() : project_.open_folder(step.path);
      shown && *shown)
    best_effort(fchmod(shown->get(), step.mode));
  if (!parent.status(name)) TRY(parent.make_folder(name, S_IRWXU));
  return check(fchmod(TRY(parent.open_folder(name)).get(), step.mode), "set the mode");
}

Result<> LayerWriter::perform(const LayerStep& step, const Folder& staging,
                              const std::string& staged) const {
  const std::string name = name_of(step.path);
  const Folder parent = TRY(upper_.open_folder(parent_of(step.path)));
  if (step.action == Action::make_folder || step.action == Action::set_mode)
    return set_folder_mode(step, parent);
  if (step.action == Action::make_opaque) return make_opaque(TRY(parent.open_folder(name)));
  if (step.action == Action::put && !staging.status(staged)) return {};

  if (const auto shown = project_.open_folder(parent_of(step.path));
      shown && step.showing != Showing::none) {
    if (step.showing == Showing::rewritten && rewrite_in_place(*shown, name, staging, staged))
      return remove_tree(staging, staged);
    // The layer comes out right whatever becomes of this.
    best_effort(act_out(step, *shown, parent, draft_));
  }
  TRY(remove_tree(parent, name));
  if (step.action == Action::put)
    return check(renameat(staging.get(), staged.c_str(), parent.get(), name.c_str()), "move it in");
  return step.action == Action::hide ? make_upper_whiteout(parent, name) : Result<>();
}

}  // namespace sandboxd
