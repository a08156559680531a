# Each folder is one test program. Those in the suite "quick" take a few seconds in all.
subdir('support')
subdir('policy')
subdir('pool')
subdir('task')
subdir('source')
subdir('cpp')
subdir('faults')
subdir('soak')
subdir('fuzz')
subdir('models')
subdir('sim')

python = find_program('python3')
if get_option('examples')
  subdir('http')
endif
# These build programs of their own with the system's compiler, so the default variant alone runs them.
if cc.get_id() == 'gcc' and get_option('b_sanitize') == 'none' and not get_option('b_coverage')
  subdir('docs')
  subdir('packaging')
endif
subdir('relacy')
