faulty_driver = executable('driver-faulty', 'faulty.c', dependencies: driver_dep)

foreach name : ['CommandLine', 'Faults', 'RealWork', 'Verdicts', 'Publishing', 'Smoke']
  test(
    'bench-' + name.to_lower(),
    find_program('test_quay_bench.py'),
    args: name,
    env: {'QUAY_BENCH': meson.current_build_dir() / '..' / 'quay-bench'},
    depends: [faulty_driver, default_drivers],
    suite: 'bench',
    timeout: 180,
  )
endforeach
