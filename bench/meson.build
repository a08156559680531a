# One driver for each executor that is installed, and quay-bench, which runs them all.

add_languages('cpp', native: false)
fs = import('fs')
bench_threads = dependency('threads')
driver_libraries = [dependency('libzstd', include_type: 'system'), cc.find_library('m')]
bench_includes = include_directories('driver', 'workloads')

# Workloads register themselves, so whoever links this archive needs all of it.
driver_archive = static_library(
  'quay-driver',
  'driver/countdown.c',
  'driver/main.c',
  'driver/random.c',
  'driver/samples.c',
  'driver/system.c',
  'driver/tally.c',
  'driver/usage.c',
  'driver/waves.c',
  'workloads/burst.c',
  'workloads/chains.c',
  'workloads/compress.c',
  'workloads/compute.c',
  'workloads/files.c',
  'workloads/flood.c',
  'workloads/footprint.c',
  'workloads/gate.c',
  'workloads/hogs.c',
  'workloads/loop.c',
  'workloads/paced.c',
  'workloads/recursions.c',
  'workloads/rendezvous.c',
  'workloads/round_trip.c',
  'workloads/server.c',
  'workloads/sleeps.c',
  'workloads/timers.c',
  'workloads/waiters.c',
  'workloads/walk.c',
  c_args: '-D_GNU_SOURCE',
  include_directories: bench_includes,
  dependencies: driver_libraries,
  override_options: 'b_lto=false',
)
driver_dep = declare_dependency(
  compile_args: '-D_GNU_SOURCE',
  include_directories: bench_includes,
  link_whole: driver_archive,
  dependencies: [bench_threads, driver_libraries],
)

quay_adapter = files(
  'quay/adapter.c',
  'quay/calls.c',
  'quay/calls_in_cpp.cpp',
  'quay/calls_on_jobs.c',
  'quay/calls_on_pools.c',
  'quay/calls_on_tasks.c',
  'quay/fork_join.c',
  'quay/gauges.c',
  'quay/real_work.c',
  'quay/tasks.c',
  'quay/ticks.c',
)
drivers = {
  'quay': {'sources': quay_adapter, 'dependencies': quay_dep},
  'quay-static': {'sources': quay_adapter, 'dependencies': quay_static_dep},
  'bare-line': {'sources': 'peers/bare_line.c'},
  'example': {'sources': 'peers/example.c'},
}

glib = dependency('glib-2.0', required: false, include_type: 'system')
if glib.found()
  drivers += {'glib': {'sources': 'peers/glib.c', 'dependencies': glib}}
endif

libuv = dependency('libuv', required: false, include_type: 'system')
if libuv.found()
  drivers += {'libuv': {'sources': 'peers/libuv.c', 'dependencies': libuv}}
endif

openmp = dependency('openmp', language: 'c', required: false)
if openmp.found()
  drivers += {'openmp': {'sources': 'peers/openmp.c', 'dependencies': openmp}}
endif

bench_cpp = meson.get_compiler('cpp')
tbb = dependency('tbb', required: false, include_type: 'system')
if tbb.found()
  drivers += {'tbb': {'sources': 'peers/tbb.cpp', 'dependencies': tbb}}
endif
if bench_cpp.has_header('concurrentqueue/blockingconcurrentqueue.h')
  drivers += {'moodycamel': {'sources': 'peers/moodycamel.cpp'}}
endif
if bench_cpp.has_header('boost/asio/thread_pool.hpp')
  drivers += {'asio': {'sources': 'peers/asio.cpp'}}
endif
# Task groups came with Taskflow 4.
if bench_cpp.has_header('taskflow/core/task_group.hpp')
  drivers += {'taskflow': {'sources': 'peers/taskflow.cpp', 'cpp_std': 'c++20'}}
endif

default_drivers = []
subdir('peers/jvm')
subdir('peers/rust')

optional_drivers = []
foreach name, driver : drivers
  by_default = driver.get('by_default', true)
  program = executable(
    'driver-' + name,
    driver['sources'],
    dependencies: [driver_dep, driver.get('dependencies', [])],
    # Header-only peers are compiled here, and must not be slowed by their assertions.
    override_options: ['cpp_std=' + driver.get('cpp_std', 'c++17'), 'b_ndebug=true'],
    build_by_default: by_default,
  )
  if by_default
    default_drivers += program
  else
    optional_drivers += program
  endif
endforeach
alias_target('all-drivers', default_drivers + optional_drivers)

configure_file(
  input: 'quay-bench.in',
  output: 'quay-bench',
  configuration: {'SOURCE': meson.current_source_dir()},
)

subdir('tests')
