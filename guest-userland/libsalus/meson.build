# SPDX-License-Identifier: MIT
# How a compartment's code is compiled. The harness reads these from salus-compartment.pc. The code
# is also a PIE: it runs at any address, and finds its own variables from the program counter.
compartment_args = [
  ['-fvisibility=hidden', '-ffunction-sections', '-fdata-sections'],
  # The kernel clears only the integer registers. glibc's inline functions would use the others.
  ['-mgeneral-regs-only', '-D__NO_INLINE__'],
  # Or a large frame would step over the guard, into the stack of another call.
  '-fstack-clash-protection',
  # These need the C library, or a thread pointer that the caller controls.
  ['-fno-stack-protector', '-U_FORTIFY_SOURCE', '-fno-asynchronous-unwind-tables'],
]
compartment_link_args = [
  '-nostdlib',
  '-pie',
  '-Wl,--gc-sections,--no-dynamic-linker,--build-id=none,-esalus_dispatch',
]
compartment_script = meson.current_source_dir() / 'inside/image.ld'
salus_dir = get_option('libdir') / 'libsalus'

salus_library = {
  'c_args': compartment_args,
  'override_options': ['b_pie=true'],
  'include_directories': includes,
  'build_by_default': false,
  'install': install_libraries,
  'install_dir': salus_dir,
}
# For code inside a compartment and outside. Security reports need Mbed TLS, so the harness
# compiles mbedtls/ when a program asks for them.
libsalus = static_library(
  'salus',
  'copies.c',
  'image_file.c',
  'requests.c',
  f'../arch/@arch@/salus_syscall.S',
  'unprotected.c',
  kwargs: salus_library,
)
# Only for code inside.
libinside = static_library(
  'inside',
  'inside/heap.c',
  'inside/start.c',
  'inside/string.c',
  kwargs: salus_library,
)

if install_libraries
  install_data(compartment_script, install_dir: salus_dir)
  pkgconfig.generate(
    name: 'salus',
    description: 'Salus, for a program that loads compartments',
    libraries: ['-pthread', '-L${libdir}/libsalus', '-lsalus'],
  )
  pkgconfig.generate(
    name: 'salus-compartment',
    description: 'Salus, for a compartment. objcopy -Obinary makes an image of the result',
    extra_cflags: ['-fPIE', compartment_args],
    libraries: [
      compartment_link_args,
      '-T${libdir}/libsalus/image.ld',
      '-L${libdir}/libsalus',
      '-Wl,--start-group,-lsalus,-linside,-lgcc,--end-group',
    ],
  )
endif
