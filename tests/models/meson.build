foreach model : ['ring', 'listing', 'wake', 'standby', 'try', 'growth', 'room', 'waiters']
  test(model, find_program('check'), args: files(model + '.pml'), suite: 'models', timeout: 180)
endforeach
