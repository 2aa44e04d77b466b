configure_file(
  input: 'apparmor.in',
  output: 'sandboxd',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('datadir') / 'sandboxd/apparmor',
)
