# Concurrency Kit does not compile as C23, so this checks that Quay keeps its own standard.
project('hello', 'c', default_options: 'c_std=gnu2x')

executable('shared', 'hello.c', dependencies: dependency('quay'))
executable('static', 'hello.c', dependencies: dependency('quay', static: true))
