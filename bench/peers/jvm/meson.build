javac = find_program('javac', required: false)
java = find_program('java', required: false)
if not javac.found() or not java.found()
  subdir_done()
endif

compile_java = [javac, '-Xlint:all,-path,-try', '-d', '@OUTDIR@']
jvm_driver = custom_target(
  input: [
    'Bursts.java', 'Chains.java', 'Driver.java', 'Flood.java', 'Paced.java', 'Pool.java', 'RoundTrip.java',
    'Run.java', 'Tally.java',
  ],
  output: 'Driver.class',
  command: [compile_java, '@INPUT@'],
)

foreach main, jars : {
  'ForkJoin': [],
  'JBoss': ['jboss-threads', 'jboss-logging', 'wildfly-common'],
  'Jetty': ['jetty9-util'],
}
  classpath = [meson.current_build_dir()]
  found = true
  foreach jar : jars
    classpath += '/usr/share/java/@0@.jar'.format(jar)
    found = found and fs.exists(classpath[-1])
  endforeach
  if not found
    continue
  endif

  default_drivers += custom_target(
    input: main + '.java',
    output: main + '.class',
    command: [compile_java, '-cp', ':'.join(classpath), '@INPUT@'],
    depends: jvm_driver,
    build_by_default: true,
  )
  configure_file(
    input: 'driver.in',
    output: 'driver-' + main.to_lower(),
    configuration: {'JAVA': java.full_path(), 'CLASSPATH': ':'.join(classpath), 'MAIN': main},
  )
endforeach
