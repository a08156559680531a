models = ['ring', 'listing', 'wake', 'standby', 'try', 'growth', 'room', 'waiters']
models += ['task', 'strand', 'group', 'urgent']
foreach model : models
  test(model, find_program('check'), args: files(model + '.pml'), suite: 'models', timeout: 180)
endforeach
