# Each folder is one test program. Those in the suite "quick" take a few seconds in all.
subdir('support')
subdir('pool')
subdir('source')
subdir('cpp')
subdir('faults')
subdir('soak')
subdir('fuzz')
subdir('models')
