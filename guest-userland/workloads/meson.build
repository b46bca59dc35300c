# SPDX-License-Identifier: MIT
# Each C file in this folder is a workload. After adding one, run: meson setup --reconfigure
list_c_files = ['sh', '-c', 'cd "$0" && ls *.c']
here = meson.current_source_dir()
workload_includes = [includes, include_directories('common')]

# The harness also links it into the applications' launchers.
libcommon = static_library(
  'common',
  'common/cache_load.c',
  'common/http.c',
  'common/lz.c',
  'common/mac.c',
  'common/options.c',
  'common/pool_heap.c',
  'common/queue.c',
  'common/serve.c',
  'common/shreds.c',
  'common/threads.c',
  'common/timing.c',
  'common/workload.c',
  'common/zipf.c',
  include_directories: includes,
  install: 'helpers' in parts,
  install_dir: get_option('libdir') / 'pinfold',
)

# A workload names inside/NAME.c as SALUS_IMAGE(NAME, ...), and the assembler then reads
# NAME.salus-embed. Ninja cannot see that, so the workload includes an empty header of the same age.
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
images = {}
foreach file : run_command(list_c_files, here / 'inside', check: true).stdout().split()
  if not has_views
    break
  endif
  name = fs.stem(file)
  linked = executable(
    f'@name@.elf',
    'inside' / file,
    c_args: compartment_args,
    pie: true,
    include_directories: includes,
    link_args: [compartment_link_args, '-T' + compartment_script, '-lgcc'],
    link_depends: compartment_script,
    link_with: [libsalus, libinside],
  )
  image = custom_target(
    input: linked,
    output: [f'@name@.salus-embed', f'@name@.salus-embed.h'],
    command: ['sh', '-c', '"$0" -Obinary "$1" "$2" && touch "$3"', objcopy, '@INPUT@', '@OUTPUT@'],
  )
  images += {name: image[1]}
endforeach

foreach file : run_command(list_c_files, here, check: true).stdout().split()
  text = fs.read(file)
  uses_compartments = text.contains('<salus.h>')
  uses_views = text.contains('<smv_lib.h>') or text.contains('<memdom_lib.h>')
  if (uses_compartments or uses_views) and not has_views
    continue
  endif
  sources = [file]
  c_args = []
  # These are named in the order of the link, which link_with would not keep.
  libraries = [libcommon]
  link_args = get_option('dynamic_workloads') ? [] : ['-static']
  link_depends = []

  foreach name, header : images
    if text.contains(f'SALUS_IMAGE(@name@,')
      sources += header
      c_args += ['-Wa,-I' + meson.current_build_dir(), f'-include@name@.salus-embed.h']
    endif
  endforeach
  if uses_compartments
    libraries += libsalus
  endif
  if uses_views
    libraries += [libsmv_object, libsmv_lib]
    link_args = ['-static', '@' + smv_wraps.full_path()]
    link_depends += smv_wraps
  endif
  foreach library : libraries + libshred
    link_args += library.full_path()
    link_depends += library
  endforeach

  # They have a prefix because one is named sort.
  executable(
    'pinfold-' + fs.stem(file),
    sources,
    c_args: c_args,
    include_directories: workload_includes,
    link_args: link_args + '-lm',
    link_depends: link_depends,
    install: true,
  )
endforeach
