# The first module loads the others.
kernel_modules = files(
  'kernel/__init__.py',
  'kernel/artifact_store.py',
  'kernel/artifact_tools.py',
  'kernel/awaiting.py',
  'kernel/call.py',
  'kernel/cells.py',
  'kernel/compiler.py',
  'kernel/console.py',
  'kernel/console_service.py',
  'kernel/display.py',
  'kernel/errors.py',
  'kernel/file_types.py',
  'kernel/flask_runner.py',
  'kernel/import_hooks.py',
  'kernel/inspection.py',
  'kernel/interrupts.py',
  'kernel/magics.py',
  'kernel/manim_driver.py',
  'kernel/manim_render.py',
  'kernel/packages.py',
  'kernel/picklers.py',
  'kernel/pictures.py',
  'kernel/salvage.py',
  'kernel/server.py',
  'kernel/sessions.py',
  'kernel/storage.py',
  'kernel/streams.py',
  'kernel/web_apps.py',
)
kernel_bundle = custom_target(
  input: kernel_modules,
  output: 'kernel.bundle',
  command: [files('bundle.sh'), '@INPUT@'],
  capture: true,
)
recipe_stamp = custom_target(
  input: 'debian.json',
  output: 'recipe_stamp.h',
  command: stamp_command,
  capture: true,
)
install_data('debian.json', 'science.yml', install_dir: get_option('datadir') / 'sandboxd')
