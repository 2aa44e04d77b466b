# What the daemon and its workers share.
sources = files(
  'layers/baseline.cpp',
  'layers/baseline_file.cpp',
  'layers/baseline_scan.cpp',
  'layers/checkout.cpp',
  'layers/earlier_baseline.cpp',
  'layers/merge_bases.cpp',
  'protocol/confined_worker.cpp',
  'protocol/messages.cpp',
)
uses = [formats, host, ipc]
worker_common_library = static_library('worker_common', sources, dependencies: uses, kwargs: part)
worker_common = declare_dependency(link_with: worker_common_library, dependencies: uses)

subdir('worker')
subdir('unpack')

sources = files(
  'change_announcer.cpp',
  'clients/approvals.cpp',
  'clients/lock_table.cpp',
  'clones.cpp',
  'collector.cpp',
  'first_runs.cpp',
  'image_import.cpp',
  'layer_resolver.cpp',
  'spare_workers.cpp',
  'undoer.cpp',
  'worker_launcher.cpp',
  'workspace.cpp',
  'workspace_factory.cpp',
  'workspace_sandbox.cpp',
  'workspace_state.cpp',
  'workspace_system.cpp',
  'workspace_table.cpp',
  'workspace_workers.cpp',
  'follow/checkout_copies.cpp',
  'follow/checkout_follower.cpp',
  'follow/live_following.cpp',
  'follow/source_follower.cpp',
  'operations/host_answers.cpp',
  'operations/lifecycle.cpp',
  'operations/options.cpp',
  'operations/path_patterns.cpp',
  'operations/review.cpp',
  'operations/snapshots.cpp',
  'operations/updates.cpp',
)
uses = [sandbox, store, unpack_program, worker_common, worker_program]
workspace_library = static_library('workspace', sources, dependencies: uses, kwargs: part)
workspace = declare_dependency(link_with: workspace_library, dependencies: uses)
