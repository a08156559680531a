# Each example but compress checks its own outcome, so running it is a test.
foreach name : ['gauges', 'market_data', 'telemetry']
  test(name, executable(name, name + '.c', dependencies: quay_dep), suite: 'examples')
endforeach

uv_offload = executable('uv_offload', 'uv_offload.c', dependencies: [quay_dep, dependency('libuv')])
test('uv_offload', uv_offload, suite: 'examples')

compress = executable('compress', 'compress.c', dependencies: [quay_dep, dependency('libzstd', include_type: 'system')])
test('compress', find_program('compress_test.sh'), args: compress, suite: 'examples', timeout: 120)

subdir('http-server')
