sources = files(
  'authorities.cpp',
  'challenge.cpp',
  'docker_config.cpp',
  'login.cpp',
  'messages.cpp',
  'pull_worker.cpp',
  'reference.cpp',
)
uses = [host, ipc, oci]
registry_library = static_library('registry', sources, dependencies: uses, kwargs: part)
registry = declare_dependency(link_with: registry_library, dependencies: uses)

subdir('worker')
