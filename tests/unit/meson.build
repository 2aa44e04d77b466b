unit_sources = files(
  'base/document_test.cpp',
  'base/files_test.cpp',
  'base/text_test.cpp',
  'daemon/explain_test.cpp',
  'daemon/output_buffer_test.cpp',
  'mcp/line_reader_test.cpp',
  'policy/filter_test.cpp',
  'policy/policy_file_test.cpp',
  'spawn/host_test.cpp',
  'spawn/init_process_test.cpp',
  'wire/channel_test.cpp',
  'wire/tree_stream_test.cpp',
)
