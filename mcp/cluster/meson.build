# This is apart so that the fuzzer can link it alone.
sources = files('peer_list.cpp')
peer_list_library = static_library('peer_list', sources, dependencies: policy, kwargs: part)
peer_list = declare_dependency(link_with: peer_list_library, dependencies: policy)

sources = files(
  'dialer.cpp',
  'e2b_router.cpp',
  'forwarding.cpp',
  'listings.cpp',
  'mcp_router.cpp',
  'nodes.cpp',
  'placement.cpp',
)

uses = [mcp_e2b, peer_list]
mcp_cluster_library = static_library('mcp_cluster', sources, dependencies: uses, kwargs: part)
mcp_cluster = declare_dependency(link_with: mcp_cluster_library, dependencies: uses)
