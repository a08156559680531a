if not find_program('doxygen', required: get_option('man')).found()
  subdir_done()
endif

reference_script = files('tools/reference.py')

custom_target(
  'man-pages',
  output: 'man3',
  depfile: 'man3.d',
  command: [find_program('python3'), '-B', reference_script, 'man', meson.project_version(), '@OUTPUT@', '@DEPFILE@'],
  install: true,
  install_dir: get_option('mandir'),
)
