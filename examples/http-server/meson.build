http_server = executable(
  'http-server',
  'acceptor.c',
  'buffer.c',
  'connection.c',
  'main.c',
  'options.c',
  'request.c',
  'response.c',
  'routes.c',
  'selector.c',
  dependencies: [quay_dep, cc.find_library('http_parser', has_headers: 'http_parser.h')],
)
