sources = files(
  'dns.cpp',
  'http_requests.cpp',
  'netlink.cpp',
  'sandbox_network.cpp',
  'tls_hello.cpp',
)
net_uses = [wire, dependency('libnl-3.0', static: true, include_type: 'system')]
net = declare_dependency(
  link_with: static_library(
    'net',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: net_uses,
  ),
  include_directories: includes,
  dependencies: net_uses,
)
