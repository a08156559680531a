add_languages('cpp', native: false)

cpp_tests = executable(
  'cpp',
  'future.cpp',
  'pool.cpp',
  cpp_args: ['-Wconversion', '-Wshadow'],
  dependencies: support_dep,
  override_options: 'cpp_std=c++17',
)
test('cpp', cpp_tests, suite: 'quick', timeout: 600)
