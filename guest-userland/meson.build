# SPDX-License-Identifier: MIT
# The guest's libraries and programs. The harness and Buildroot both run this build. By hand:
#
#   meson setup build guest-userland --cross-file guest-userland/cross/arm.ini --prefix $PWD/sysroot
#   meson install -C build
#
# meson.options lists what can be chosen.
project(
  'pinfold-guest',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.1',
  default_options: [
    'libdir=lib',
    'pkgconfig.relocatable=true',
    'warning_level=2',
    'werror=true',
    'optimization=2',
    'debug=false',
    # These would add flags that change what is measured.
    'b_asneeded=false',
    'b_lundef=false',
    'b_staticpic=false',
  ],
)
add_languages('c', native: false)

cc = meson.get_compiler('c')
fs = import('fs')
pkgconfig = import('pkgconfig')
parts = get_option('parts')

architectures = {'arm': 'arm', 'aarch64': 'arm64', 'x86_64': 'x86'}
if host_machine.cpu_family() not in architectures
  error('There is no guest for', host_machine.cpu_family() + '. Name a --cross-file from cross/')
endif
arch = architectures[host_machine.cpu_family()]

# harness/pinfold/build/compiler.py gives a user's program the same -O2 and -pthread.
add_project_arguments('-pthread', '-D_GNU_SOURCE', '-Wno-unused-parameter', language: 'c')
add_project_link_arguments('-pthread', language: 'c')
# Meson defines this. On ARM it would rename functions that libsmv interposes.
add_project_arguments('-U_FILE_OFFSET_BITS', language: 'c')

uapi = get_option('uapi')
includes = include_directories('include', uapi, 'arch' / arch)

# The libraries are built whenever a program needs them, but are installed only on request.
install_libraries = 'libraries' in parts
subdir('libshred')
# Compartments are built on views, so an architecture has both or neither.
has_views = fs.exists('arch' / arch / 'salus_syscall.S')
if has_views
  subdir('libsmv')
  subdir('libsalus')
endif
if install_libraries
  foreach folder : ['include', uapi]
    install_subdir(folder, install_dir: get_option('includedir'), strip_directory: true)
  endforeach
endif

# Where the programs go that only the harness starts.
helper_dir = get_option('libexecdir') / 'pinfold'
if 'helpers' in parts
  subdir('init')
  subdir('apps/probe')
endif
if 'workloads' in parts
  subdir('workloads')
endif
if 'user_mode' in parts
  subdir('libshred-user')
endif
if 'monitor' in parts
  subdir('mvee')
endif
