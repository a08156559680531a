test(
  'doc-code',
  python,
  args: ['-B', files('compile_blocks.py'), meson.project_source_root(), quay_shared],
  suite: 'docs',
  timeout: 300,
)
if is_variable('reference_script')
  test('reference', python, args: ['-B', reference_script, 'check'], suite: 'docs')
endif
