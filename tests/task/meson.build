task_tests = files(
  'books.c',
  'churn.c',
  'deadlines.c',
  'deadlocks.c',
  'failure.c',
  'followers.c',
  'groups.c',
  'latency.c',
  'metrics.c',
  'parallel_for.c',
  'ports.c',
  'process.c',
  'promises.c',
  'races.c',
  'reschedule.c',
  'room.c',
  'spy.c',
  'stacks.c',
  'stalls.c',
  'strands.c',
  'submit_wait.c',
  'tasks.c',
  'timers.c',
  'urgent.c',
  'waits.c',
  'wheel.c',
)

promtool = find_program('promtool')
task_program = executable(
  'task',
  task_tests,
  '../../src/task/wheel.c',
  c_args: '-DPROMTOOL="@0@"'.format(promtool.full_path()),
  include_directories: quay_internal_includes,
  dependencies: support_dep,
)
test('task', task_program, suite: 'quick', timeout: 600)

# A sanitizer does not work under a debugger.
if quay_args.contains('-DQUAY_PROBES') and get_option('b_sanitize') == 'none'
  traced = executable('traced', 'traced.c', dependencies: quay_static_dep)
  test('probes', find_program('check-probes'), args: traced, suite: 'quick')
endif
