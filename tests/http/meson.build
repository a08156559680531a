test(
  'http',
  python,
  args: ['-B', '-m', 'unittest', 'discover', '-s', meson.current_source_dir()],
  env: {'HTTP_SERVER': http_server.full_path()},
  depends: http_server,
  suite: 'http',
  timeout: 300,
)
