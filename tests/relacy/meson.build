# Relacy has its own threads and heap, which a sanitizer would not follow.
if get_option('b_sanitize') == 'none' and not get_option('b_coverage') and not meson.is_cross_build()
  add_languages('cpp', native: false)
  test('relacy', executable('relacy', 'main.cpp', override_options: 'cpp_std=c++17'), suite: 'models')
endif
