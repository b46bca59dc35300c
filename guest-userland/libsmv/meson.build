# SPDX-License-Identifier: MIT
smv_runtime = files(
  'foreign_threads.c',
  'function_names.c',
  'heap.c',
  'home.c',
  'malloc.c',
  'privacy.c',
  'refusals.c',
  'runtime.c',
  'settings.c',
  'spans.c',
  'start.c',
  'thread.c',
  'unprotected.c',
)
# The calls of the headers. In an archive, they tell the runtime which of them a program makes.
smv_calls = files('api/main_init.c', 'api/memdom.c', 'api/smv.c')
smv_dir = get_option('libdir') / 'libsmv'

smv_static = {
  'c_args': ['-fvisibility=hidden', '-fno-pie', '-fno-builtin-malloc', '-funwind-tables'],
  'include_directories': includes,
  'build_by_default': false,
}
libsmv_lib = static_library('smv_lib', smv_calls, kwargs: smv_static, install: install_libraries)
smv_objects = static_library('objects', 'border.S', smv_runtime, 'automatic.c', kwargs: smv_static)

# One object and no archive, since the order of its parts matters: see border.S.
libsmv_object = custom_target(
  input: smv_objects.extract_objects('border.S', smv_runtime),
  output: 'libsmv.o',
  command: [cc.cmd_array(), '-r', '-o', '@OUTPUT@', '@INPUT@'],
  install: install_libraries,
  install_dir: smv_dir,
)

# The compiler's options that send a program's calls to libsmv's __wrap_ functions.
smv_wraps = custom_target(
  input: libsmv_object,
  output: 'wrap.args',
  command: [
    'sh',
    '-c',
    '"$0" --defined-only "$1" | sed -n "s/.* __wrap_/-Wl,--wrap=/p" | grep .',
    run_command(cc.cmd_array(), '-print-prog-name=nm', check: true).stdout().strip(),
    '@INPUT@',
  ],
  capture: true,
  install: install_libraries,
  install_dir: smv_dir,
)

if install_libraries
  custom_target(
    input: smv_objects.extract_objects('automatic.c'),
    output: 'automatic.o',
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: smv_dir,
  )
  shared_library(
    'smv',
    smv_runtime,
    smv_calls,
    'automatic.c',
    c_args: ['-fvisibility=hidden', '-DSMV_PRELOAD', '-ftls-model=initial-exec', '-funwind-tables'],
    link_args: ['-Wl,-z,now', '-static-libgcc'],
    include_directories: includes,
    install: true,
  )
  install_data('libsmv_lib.ld', rename: 'libsmv_lib.so', install_dir: get_option('libdir'))

  smv_link = [
    '-static',
    '-pthread',
    '${libdir}/libsmv/libsmv.o',
    '${libdir}/libsmv_lib.a',
    '@${libdir}/libsmv/wrap.args',
  ]
  pkgconfig.generate(name: 'smv', description: 'Secure memory views', libraries: smv_link)
  pkgconfig.generate(
    name: 'smv-automatic',
    description: 'A memory view for each thread, with no change to the program',
    libraries: smv_link + '${libdir}/libsmv/automatic.o',
  )
endif
