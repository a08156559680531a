# The machine stands in for ThreadSanitizer's runtime, so it cannot share a build with a sanitizer.
if get_option('b_sanitize') != 'none' or get_option('b_coverage') or meson.is_cross_build()
  subdir_done()
endif

# Fortified longjmp refuses to change stacks, and fortified calls would bypass the wrappers.
sim_args = ['-U_FORTIFY_SOURCE']

instrumented_args = sim_args + [
  '-fsanitize=thread', '-DQUAY_TSAN', '-include', meson.current_source_dir() / 'machine/pause.h',
] + (cc.get_id() == 'gcc' ? ['--param=tsan-instrument-func-entry-exit=0'] : [])

# Scenarios have a few threads and tasks, which must still span several shards and set off sweeps. The count of
# shared writes needs the real sizes.
instrumented = {}
foreach name, args : {'sim': ['-DSHARD_SIZE=2u', '-DFEW_DEAD_ENTRIES=1u', '-DDEAD_PER_REPORT=1', '-DDROPS_PER_PRUNE=1u'], 'sharing': []}
  instrumented += {
    name: static_library(
      'quay-for-' + name,
      quay_sources,
      c_args: instrumented_args + args,
      include_directories: quay_internal_includes,
      dependencies: quay_deps,
      override_options: 'b_lto=false',
    ),
  }
endforeach

# The library hashes addresses, so a replay needs the same ones.
sim_link_args = ['-no-pie']
foreach call : [
  '__pthread_register_cancel', '__pthread_unregister_cancel', '__pthread_unwind_next', 'aligned_alloc',
  'calloc', 'clock_gettime', 'close', 'eventfd', 'eventfd_read', 'eventfd_write', 'free', 'getpriority',
  'getrusage', 'gettid', 'madvise', 'malloc', 'mmap64', 'munmap', 'open64', 'prctl', 'pthread_create',
  'pthread_exit', 'pthread_getattr_np', 'pthread_getcpuclockid', 'pthread_join', 'pthread_key_create', 'pthread_kill',
  'pthread_mutex_lock', 'pthread_mutex_trylock', 'pthread_mutex_unlock', 'pthread_self', 'pthread_setname_np',
  'pthread_setschedparam', 'pthread_setspecific', 'pthread_sigmask', 'pthread_tryjoin_np', 'read', 'readlink',
  'realloc', 'sched_getaffinity', 'sched_getcpu', 'sched_getscheduler', 'sched_setaffinity', 'sched_yield',
  'strdup', 'syscall', 'sysconf',
]
  sim_link_args += '-Wl,--wrap=' + call
endforeach

sim_dep = declare_dependency(
  sources: files(
    'machine/atomics.c',
    'machine/memory.c',
    'machine/pace.c',
    'machine/proc.c',
    'machine/scheduler.c',
    'machine/system.c',
    'machine/threads.c',
  ),
  compile_args: sim_args,
  include_directories: quay_includes,
  link_args: sim_link_args,
)

sim = executable(
  'sim',
  'ledger.c',
  'machine/races.c',
  'main.c',
  'rig.c',
  'scenarios/blocking.c',
  'scenarios/cancels.c',
  'scenarios/control.c',
  'scenarios/frozen_tasks.c',
  'scenarios/full_pool.c',
  'scenarios/graphs.c',
  'scenarios/lifecycle.c',
  'scenarios/loops.c',
  'scenarios/permits.c',
  'scenarios/queue.c',
  'scenarios/source.c',
  'scenarios/starvation.c',
  'scenarios/sweeps.c',
  'scenarios/tasks.c',
  'task_ledger.c',
  'team.c',
  dependencies: sim_dep,
  link_with: instrumented['sim'],
)
test('sim', sim, suite: 'quick', timeout: 120)

sharing = executable('sharing', 'sharing.c', dependencies: sim_dep, link_with: instrumented['sharing'])
# The floods that meet the floor. docs/scaling.md has the last.
foreach flood : [['1', '2'], ['4', '2'], ['64', '2'], ['1', '64'], ['4', '64']]
  test('sharing-' + 'x'.join(flood), sharing, args: flood, suite: 'long', timeout: 120)
endforeach
