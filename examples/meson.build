# Each example checks its own outcome, so running it is a test.
foreach name : ['gauges', 'market_data', 'telemetry']
  test(name, executable(name, name + '.c', dependencies: quay_dep), suite: 'examples')
endforeach

uv_offload = executable('uv_offload', 'uv_offload.c', dependencies: [quay_dep, dependency('libuv')])
test('uv_offload', uv_offload, suite: 'examples')

subdir('http-server')
