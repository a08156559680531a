# Each folder uses only those above it.
quay_sources = files(
  'os/cgroup.c',
  'os/cpus.c',
  'os/file.c',
  'os/fork.c',
  'os/futex.c',
  'os/memory.c',
  'os/thread.c',
  'sync/interrupt.c',
  'sync/mailbox.c',
  'sync/rcu.c',
  'sync/ring.c',
  'sync/table.c',
  'sync/wait_table.c',
  'queue/admission.c',
  'queue/batch.c',
  'queue/lane.c',
  'queue/occupancy.c',
  'queue/run_queue.c',
  'queue/store.c',
  'queue/submitter.c',
  'queue/sweep.c',
  'queue/waiters.c',
  'sched/crew.c',
  'sched/idle.c',
  'sched/jobs.c',
  'sched/load.c',
  'sched/machine.c',
  'sched/manager.c',
  'sched/permits.c',
  'sched/policy.c',
  'sched/sched.c',
  'sched/search.c',
  'sched/sizing.c',
  'sched/spin.c',
  'sched/stalls.c',
  'sched/standby.c',
  'sched/trim.c',
  'sched/urgent.c',
  'sched/worker.c',
  'pool/abort.c',
  'pool/config.c',
  'pool/config_check.c',
  'pool/histogram.c',
  'pool/job.c',
  'pool/lease.c',
  'pool/lifecycle.c',
  'pool/listeners.c',
  'pool/pool.c',
  'pool/room.c',
  'pool/sampler.c',
  'pool/slips.c',
  'pool/submit.c',
  'observe/dump.c',
  'observe/latency.c',
  'observe/metrics.c',
  'observe/stats.c',
  'observe/text.c',
  'task/cancel.c',
  'task/dead.c',
  'task/finish.c',
  'task/group.c',
  'task/layer.c',
  'task/parallel_for.c',
  'task/pools.c',
  'task/port.c',
  'task/run.c',
  'task/slots.c',
  'task/source.c',
  'task/strand.c',
  'task/submit.c',
  'task/timers.c',
  'task/wait.c',
  'task/wheel.c',
)

quay_internal_includes = [include_directories('.'), quay_includes]

quay_args = ['-DQUAY_VERSION="@0@"'.format(meson.project_version())]
if cc.has_header('sys/sdt.h', required: get_option('probes'))
  quay_args += '-DQUAY_PROBES'
endif
if get_option('b_sanitize').contains('thread')
  quay_args += '-DQUAY_TSAN'
endif

strict_warnings = cc.get_supported_arguments(
  '-Wconversion',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wundef',
  '-Wvla',
  '-Wwrite-strings',
)

quay_libraries = [dependency('threads'), dependency('liburcu-bp', include_type: 'system')]
# The ring is all in ck's headers, so nothing of ck is linked.
quay_ck = dependency('ck', include_type: 'system').partial_dependency(compile_args: true, includes: true)
quay_deps = [quay_libraries, quay_ck, declare_dependency(compile_args: quay_args)]

quay_objects = static_library(
  'quay-objects',
  quay_sources,
  # Without -fexceptions, each pthread_cleanup_push() saves the registers.
  c_args: strict_warnings + ['-fexceptions'],
  include_directories: quay_internal_includes,
  dependencies: quay_deps,
  gnu_symbol_visibility: 'hidden',
  override_options: 'b_lto=false',
  pic: true,
)

quay_shared = shared_library(
  'quay',
  objects: quay_objects.extract_all_objects(recursive: false),
  dependencies: quay_libraries,
  # nodelete: a thread that has used the library runs its destructors at exit, even after dlclose.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'quay.map', '-Wl,-z,nodelete'],
  link_depends: 'quay.map',
  version: meson.project_version(),
  install: true,
)

# Visibility means nothing in an archive, so the objects become one, whose inner names are made local.
quay_merged = custom_target(
  input: quay_objects,
  output: 'quay-merged.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,--whole-archive', '@INPUT@', '-o', '@OUTPUT@'],
)
# Names with a dot belong to probes and unwinding, and the linker must merge them with the program's own.
keep_global = ['--wildcard', '--keep-global-symbol=quay_*', '--keep-global-symbol=*.*']
quay_static = static_library(
  'quay',
  custom_target(
    input: quay_merged,
    output: 'quay.o',
    command: [find_program('objcopy'), keep_global, '@INPUT@', '@OUTPUT@'],
  ),
  install: true,
)

quay_dep = declare_dependency(link_with: quay_shared, include_directories: quay_includes)
quay_static_dep = declare_dependency(
  link_with: quay_static,
  include_directories: quay_includes,
  dependencies: quay_libraries,
)

# What dependency('quay') gives to a project that has Quay as a subproject.
meson.override_dependency('quay', quay_dep, static: false)
meson.override_dependency('quay', quay_static_dep, static: true)

subdir('install')
