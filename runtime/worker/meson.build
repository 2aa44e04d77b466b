worker_sources = files(
  'apply.cpp',
  'clone.cpp',
  'commits.cpp',
  'comparison.cpp',
  'git_index.cpp',
  'main.cpp',
  'manifest.cpp',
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
  dependencies: [workspace, shared_libraries, dependency('libgit2', include_type: 'system')],
  link_args: '-s',
)
