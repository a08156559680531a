source_tests = files('feed.c', 'overload.c', 'placing.c', 'races.c', 'stopping.c')

test('source', executable('source', source_tests, dependencies: support_dep), suite: 'quick', timeout: 600)
