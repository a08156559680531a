# Relacy has its own threads and heap, which a sanitizer would not follow.
if get_option('b_sanitize') != 'none' or get_option('b_coverage') or meson.is_cross_build()
  subdir_done()
endif

add_languages('cpp', native: false)
relacy = executable(
  'relacy',
  'main.cpp',
  # Relacy marks each access with a `$`.
  cpp_args: cc.get_id() == 'clang' ? ['-Wno-dollar-in-identifier-extension'] : [],
  override_options: 'cpp_std=c++17',
)
test('relacy', relacy, suite: 'models')
