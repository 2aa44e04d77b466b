# Apart from the rest, which looks up users and so cannot be in a static program.
sources = files(
  'certificates.cpp',
  'default_indexes.cpp',
  'index_logins.cpp',
  'package_indexes.cpp',
  'package_settings.cpp',
  'page_port.cpp',
  'settings_copy.cpp',
  'toolchain_rules.cpp',
)
uses = [policy, dependency('minizip', static: true, include_type: 'system')]
host_packages_library = static_library('host_packages', sources, dependencies: uses, kwargs: part)
host_packages = declare_dependency(link_with: host_packages_library, dependencies: uses)

sources = files(
  'git_config.cpp',
  'git_settings.cpp',
  'host_files.cpp',
  'host_remedies.cpp',
  'identity.cpp',
  'mount_table.cpp',
  'path_programs.cpp',
  'protected_files.cpp',
  'repository.cpp',
  'system_credentials.cpp',
  'toolchains.cpp',
)
uses = [git, host_packages]
host_library = static_library('host', sources, dependencies: uses, kwargs: part)
host = declare_dependency(link_with: host_library, dependencies: uses)
