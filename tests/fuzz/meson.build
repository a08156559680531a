# libFuzzer is clang's, and finds little without AddressSanitizer. For a longer run:
#   scripts/test asan --suite fuzz --timeout-multiplier 0 --test-args=-max_total_time=600
if cc.get_id() != 'clang'
  subdir_done()
endif
fuzzing = get_option('b_sanitize').contains('address')

fuzzed_lib = static_library(
  'fuzzed',
  quay_sources,
  c_args: '-fsanitize=fuzzer-no-link',
  include_directories: quay_internal_includes,
  dependencies: quay_deps,
  build_by_default: false,
)

# Every clang build describes the targets, since that is where clang-tidy finds them.
foreach target : ['cgroup', 'cpu_list', 'text']
  fuzzer = executable(
    'fuzz-' + target,
    target + '.c',
    c_args: '-fsanitize=fuzzer',
    link_args: '-fsanitize=fuzzer',
    link_with: fuzzed_lib,
    include_directories: quay_internal_includes,
    dependencies: quay_deps,
    build_by_default: fuzzing,
  )
  if fuzzing
    test(
      target,
      fuzzer,
      args: [
        '-seed=1', '-max_total_time=3', '-max_len=600', '-verbosity=0', '-print_funcs=0', '-print_final_stats=1',
        '-dict=' + meson.current_source_dir() / 'words.dict',
      ],
      env: { 'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1' },
      suite: 'fuzz',
      timeout: 120,
    )
  endif
endforeach
