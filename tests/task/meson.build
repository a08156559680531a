task_tests = files(
  'groups.c',
  'latency.c',
  'metrics.c',
  'ports.c',
  'promises.c',
  'races.c',
  'spy.c',
  'stalls.c',
  'strands.c',
  'tasks.c',
  'timers.c',
  'waits.c',
)

test('task', executable('task', task_tests, dependencies: support_dep), suite: 'quick', timeout: 600)
