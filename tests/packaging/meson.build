test('packaging', find_program('check'), args: meson.project_version(), suite: 'packaging', timeout: 600)
