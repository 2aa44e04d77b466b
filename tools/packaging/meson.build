installed_at = {'BINDIR': get_option('prefix') / get_option('bindir')}
data = get_option('datadir')
configure_file(
  input: 'apparmor.in',
  output: 'sandboxd',
  configuration: installed_at,
  install_dir: data / 'sandboxd/apparmor',
)
# systemd looks here under /usr, /usr/local and ~/.local alike.
units = data / 'systemd/user'
configure_file(
  input: 'sandboxd.service.in',
  output: 'sandboxd.service',
  configuration: installed_at,
  install_dir: units,
)
install_data('sandboxd.socket', install_dir: units)

from_help = [find_program('python3'), files('from_help.py')]
foreach name, program : programs
  foreach format, place : {
    'man': [name + '.1', get_option('mandir') / 'man1'],
    'bash': [name, data / 'bash-completion/completions'],
    'zsh': ['_' + name, data / 'zsh/site-functions'],
    'fish': [name + '.fish', data / 'fish/vendor_completions.d'],
  }
    # The daemon takes next to no options.
    if format == 'man' or name != 'sandboxd'
      custom_target(
        output: place[0],
        command: [from_help, format, program],
        capture: true,
        install: true,
        install_dir: place[1],
      )
    endif
  endforeach
endforeach

pkgconfig = import('pkgconfig')
foreach name, library : {
  'client': {
    'description': 'Runs commands in sandboxd\'s sandboxes',
    'parts': [base_library, seccomp_library, policy_library, ipc_library, client_library],
    'requires': ['nlohmann_json', 'libcap', 'libpcre2-8', 'libseccomp', 'libsodium'],
  },
  'mcp': {
    'description': 'An MCP server library, with sandboxd\'s tools',
    'parts': [
      analyze_program_library,
      formats_library,
      mcp_analyzer_library,
      mcp_http_library,
      mcp_plans_library,
      mcp_protocol_library,
      mcp_python_library,
      mcp_tools_library,
    ],
    'requires': ['sandboxd-client', 'openssl'],
  },
}
  # Meson 1.0 expects one object too many from a part whose sources fill its unity files exactly.
  static_library('sandboxd-' + name, link_whole: library['parts'], install: true)
  pkgconfig.generate(
    name: 'sandboxd-' + name,
    description: library['description'],
    libraries: ['-L${libdir}', '-lsandboxd-' + name, '-pthread'],
    requires: library['requires'],
    subdirs: 'sandboxd',
    extra_cflags: '-std=c++23',
  )
endforeach

meson.add_install_script('install_headers.sh', get_option('includedir') / 'sandboxd')
install_subdir('examples', install_dir: data / 'doc/sandboxd')
foreach page : ['README.md', 'CONTRIBUTING.md', 'SECURITY.md']
  install_data(meson.project_source_root() / page, install_dir: data / 'doc/sandboxd')
endforeach
install_subdir(meson.project_source_root() / 'docs', install_dir: data / 'doc/sandboxd')
