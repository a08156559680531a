# How other build systems find an installed Quay.

# Flags rather than a Requires line, which would make every user install liburcu's headers.
static_link_flags = ['-lurcu-bp', '-lurcu-common', '-pthread']

import('pkgconfig').generate(
  name: 'quay',
  description: 'A lock-free elastic executor',
  libraries: ['-L${libdir}', '-lquay'],
  libraries_private: static_link_flags,
)

foreach name : ['quay-config.cmake', 'quay-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'VERSION': meson.project_version(),
      'MAJOR': meson.project_version().split('.')[0],
      'LIBDIR': get_option('prefix') / get_option('libdir'),
      'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
      'STATIC_LINK_FLAGS': ';'.join(static_link_flags),
    },
    install_dir: get_option('libdir') / 'cmake/quay',
  )
endforeach
