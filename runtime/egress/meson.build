subdir('protocols')
subdir('worker')

sources = files('gateway.cpp', 'network_log.cpp', 'proxies.cpp', 'tls_tunnels.cpp', 'upstream.cpp', 'widening.cpp')
uses = [gateway_program, spawn, threads]
egress_library = static_library('egress', sources, dependencies: uses, kwargs: part)
egress = declare_dependency(link_with: egress_library, dependencies: uses)
