# The unit tests compile these too.
transaction_sources = files('fingerprint.cpp', 'transaction.cpp')

sources = files(
  'apply.cpp',
  'blob_store.cpp',
  'checkouts.cpp',
  'clone.cpp',
  'fingerprint.cpp',
  'main.cpp',
  'manifest.cpp',
  'manifest_delta.cpp',
  'prune.cpp',
  'review.cpp',
  'snapshots.cpp',
  'source_scan.cpp',
  'transaction.cpp',
  'undo.cpp',
  'diff/commits.cpp',
  'diff/comparison.cpp',
  'diff/file_merge.cpp',
  'diff/git_files.cpp',
  'diff/history.cpp',
  'diff/lfs.cpp',
  'diff/merge_command.cpp',
  'diff/patch.cpp',
  'diff/path_matching.cpp',
  'diff/renames.cpp',
  'diff/tree.cpp',
  'update/follow.cpp',
  'update/layer_update.cpp',
  'update/layer_writer.cpp',
  'update/merge.cpp',
  'update/revert.cpp',
)
# Not installed: the daemon embeds it.
program = executable(
  'sandbox-worker',
  sources,
  dependencies: [
    worker_common,
    shared_libraries,
    dependency('libcrypto'),
    dependency('libgit2', include_type: 'system'),
  ],
  link_args: '-s',
  kwargs: part,
)
sources = files('embedded.cpp')
sources += custom_target(
  input: helpers_from == '' ? program : helpers_from / 'runtime/workspace/worker/sandbox-worker',
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
worker_program_library = static_library('worker_program', sources, kwargs: part)
worker_program = declare_dependency(link_with: worker_program_library)
