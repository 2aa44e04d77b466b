worker_sources = files(
  'apply.cpp',
  'checkouts.cpp',
  'clone.cpp',
  'commits.cpp',
  'comparison.cpp',
  'fingerprint.cpp',
  'git_files.cpp',
  'history.cpp',
  'lfs.cpp',
  'main.cpp',
  'manifest.cpp',
  'merge_command.cpp',
  'patch.cpp',
  'prune.cpp',
  'review.cpp',
  'snapshots.cpp',
  'source_scan.cpp',
  'transaction.cpp',
  'tree.cpp',
)
# Not installed: the daemon embeds it.
worker_program = executable(
  'sandbox-worker',
  worker_sources,
  implicit_include_directories: false,
  dependencies: [workspace, shared_libraries, dependency('libcrypto'), dependency('libgit2', include_type: 'system')],
  link_args: '-s',
)
