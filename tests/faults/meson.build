fault_tests = files('disturbances.c', 'sweep.c')

test('faults', executable('faults', fault_tests, dependencies: support_dep), suite: 'quick', timeout: 600)
