subdir('protocols')
subdir('mediation')
subdir('worker')

sources = files(
  'gateway.cpp',
  'interceptor.cpp',
  'lookups.cpp',
  'network_log.cpp',
  'proxies.cpp',
  'question_queue.cpp',
  'tls_tunnels.cpp',
  'trust_store.cpp',
  'upstream.cpp',
  'widening.cpp',
  'worker_start.cpp',
)
uses = [gateway_program, spawn, threads]
egress_library = static_library('egress', sources, dependencies: uses, kwargs: part)
egress = declare_dependency(link_with: egress_library, dependencies: uses)
