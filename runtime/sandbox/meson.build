subdir('files')

sources = files(
  'change_record.cpp',
  'copy_layer.cpp',
  'hidden_search.cpp',
  'layer_template.cpp',
  'layers.cpp',
  'machine.cpp',
  'machine_files.cpp',
  'network.cpp',
  'pool.cpp',
  'protected_search.cpp',
  'running_view.cpp',
  'sandbox.cpp',
  'scratch.cpp',
  'shared_inotify.cpp',
  'source_watcher.cpp',
  'spec_builder.cpp',
  'write_guard.cpp',
  'jobs/execution.cpp',
  'jobs/explain.cpp',
  'jobs/file_changes.cpp',
  'jobs/job.cpp',
  'jobs/job_table.cpp',
  'jobs/output_buffer.cpp',
  'jobs/service.cpp',
  'jobs/service_call.cpp',
)
uses = [egress, files_program, limits]
sandbox_library = static_library('sandbox', sources, dependencies: uses, kwargs: part)
sandbox = declare_dependency(link_with: sandbox_library, dependencies: uses)
