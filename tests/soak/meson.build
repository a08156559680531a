test('soak', executable('soak', 'cycles.c', 'soak.c', dependencies: support_dep), suite: 'long', timeout: 600)
