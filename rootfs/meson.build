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
  'kernel/import_hooks.py',
  'kernel/inspection.py',
  'kernel/interrupts.py',
  'kernel/magics.py',
  'kernel/manim_driver.py',
  'kernel/manim_render.py',
  'kernel/picklers.py',
  'kernel/pictures.py',
  'kernel/server.py',
  'kernel/sessions.py',
  'kernel/storage.py',
  'kernel/streams.py',
)
kernel_bundle = custom_target(
  input: kernel_modules,
  output: 'kernel.bundle',
  command: [files('bundle.sh'), '@INPUT@'],
  capture: true,
)
install_data('science.yml', install_dir: get_option('datadir') / 'sandboxd')
