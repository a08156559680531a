policy_tests = executable(
  'policy',
  'policy.c',
  '../../src/sched/policy.c',
  include_directories: quay_internal_includes,
  dependencies: support_dep,
)
test('policy', policy_tests, suite: 'quick')
