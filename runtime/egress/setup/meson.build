sources = files('netlink.cpp', 'sandbox_network.cpp')
uses = [ipc, dependency('libnl-3.0', static: true, include_type: 'system')]
egress_setup_library = static_library('egress_setup', sources, dependencies: uses, kwargs: part)
egress_setup = declare_dependency(link_with: egress_setup_library, dependencies: uses)
