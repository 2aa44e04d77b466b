project(
  'sandboxd',
  'cpp',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: [
    'buildtype=release',
    'optimization=2',
    'warning_level=2',
    'werror=true',
    'b_pie=true',
    'pkgconfig.relocatable=true',
    # Most of the time to compile or lint a file goes into the standard library's templates.
    'unity=on',
    'unity_size=12',
  ],
)

helpers_from = get_option('helpers_from')

# Meson 1.0 refuses cpp_std=c++23.
add_project_arguments(
  '-std=c++23',
  '-Wconversion',
  '-Wformat=2',
  '-Wimplicit-fallthrough',
  '-Wnon-virtual-dtor',
  # Designated initializers leave members at their defaults on purpose.
  '-Wno-missing-field-initializers',
  # GCC 12 reports overlaps that cannot happen, inside std::string.
  '-Wno-restrict',
  # It takes the value of a std::expected that holds an error for one that is read.
  '-Wno-maybe-uninitialized',
  '-D_FORTIFY_SOURCE=3',
  '-D_GLIBCXX_ASSERTIONS',
  '-fstack-clash-protection',
  '-fstack-protector-strong',
  host_machine.cpu_family() == 'x86_64' ? '-fcf-protection' : '-mbranch-protection=standard',
  '-ffunction-sections',
  '-fdata-sections',
  # Where EMBED_FILE looks.
  '-Wa,-I' + meson.project_source_root(),
  '-Wa,-I' + (helpers_from == '' ? meson.project_build_root() : helpers_from),
  '-Wa,-I' + meson.project_build_root(),
  language: 'cpp',
)
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections', language: 'cpp')

includes = include_directories('.', 'runtime')
json = dependency('nlohmann_json', include_type: 'system')
headers = declare_dependency(include_directories: includes)
# Each library and helper includes headers by their path from runtime/ or the top folder.
part = {'include_directories': includes, 'implicit_include_directories': false}
pthreads = dependency('threads')
# The static programs need the archives, and the others use the shared libraries.
shared_libraries = [dependency('libcap'), dependency('libseccomp')]
static_libraries = [dependency('libcap', static: true), dependency('libseccomp', static: true)]
static_link_arguments = ['-static-pie']
static_link_arguments += meson.get_compiler('cpp').get_supported_link_arguments('-Wl,-z,pack-relative-relocs')

# The compiler does not track embedded files. A source that embeds one includes a stamp of it.
stamp_command = ['sh', '-c', 'echo "static_assert($(cat "$@" | cksum | tr -d " ") > 0);"', '-', '@INPUT@']

subdir('policies')
subdir('rootfs')
subdir('runtime')
subdir('tools')
subdir('mcp')
subdir('tools/ui')

# The programs are declared here so that they lie side by side, as they do when installed.
programs = {
  'sandboxd': executable(
    'sandboxd',
    daemon_main,
    dependencies: [daemon, shared_libraries],
    install: true,
  ),
  'sandbox-run': executable(
    'sandbox-run',
    run_sources,
    dependencies: [attach, static_libraries],
    link_args: static_link_arguments,
    install: true,
  ),
  'sandbox-ctl': executable(
    'sandbox-ctl',
    [ctl_sources, recipe_stamp],
    dependencies: [attach, ui, mcp_analyzer, mcp_plans, mcp_python, pull_program, registry, shared_libraries],
    install: true,
  ),
  'sandbox-policy': executable(
    'sandbox-policy',
    policy_tool_sources,
    dependencies: [attach, view, shared_libraries],
    install: true,
  ),
  'sandbox-mcp': executable(
    'sandbox-mcp',
    mcp_sources,
    dependencies: [mcp_cluster, cli, shared_libraries],
    install: true,
  ),
}
subdir('tools/packaging')

if get_option('tests')
  subdir('tests')
endif
if get_option('benchmarks')
  subdir('bench')
endif
