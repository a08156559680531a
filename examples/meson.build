# Each example checks its own outcome, so running it is a test.
foreach name : ['gauges']
  test(name, executable(name, name + '.c', dependencies: quay_dep), suite: 'examples')
endforeach

subdir('http-server')
