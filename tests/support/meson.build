criterion_dep = dependency('criterion')

# The calls that seam.c and machine.c wrap.
seam_link_args = []
foreach call : [
  'aligned_alloc', 'calloc', 'clock_gettime', 'eventfd', 'malloc', 'mmap64', 'mprotect', 'munmap', 'open64',
  'pthread_attr_setaffinity_np', 'pthread_create', 'pthread_mutex_lock', 'pthread_setschedparam', 'readlink',
  'realloc', 'sched_getaffinity', 'sched_setaffinity', 'strdup', 'syscall', 'sysconf',
]
  seam_link_args += '-Wl,--wrap=' + call
endforeach

support_args = []
foreach sanitizer, flag : { 'address': '-DUNDER_ASAN', 'thread': '-DUNDER_TSAN' }
  if get_option('b_sanitize').contains(sanitizer)
    support_args += flag
  endif
endforeach

support_lib = static_library(
  'support',
  'check.c', 'computing.c', 'flood.c', 'gate.c', 'ledger.c', 'machine.c', 'pools.c', 'runner.c', 'seam.c',
  'task_flood.c', 'threads.c',
  c_args: support_args,
  dependencies: [criterion_dep, quay_static_dep.partial_dependency(includes: true)],
)

# What a Criterion test links with. -rdynamic lets the dump name the tests' jobs.
support_dep = declare_dependency(
  link_whole: support_lib,
  link_args: seam_link_args + ['-rdynamic'],
  compile_args: support_args,
  include_directories: include_directories('.'),
  dependencies: [criterion_dep, quay_static_dep],
)
