project(
  'quay',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  # ck_ring.h does not compile as C23.
  default_options: ['c_std=c11', 'warning_level=3', 'optimization=2', 'debug=true'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')

subdir('include')
subdir('src')
subdir('docs')

foreach part : ['examples', 'tests', 'bench']
  if get_option(part)
    subdir(part)
  endif
endforeach
