# SPDX-License-Identifier: MIT
libshred = static_library(
  'shred',
  f'../arch/@arch@/shred_call.S',
  'hint.c',
  'shred.c',
  'spool.c',
  include_directories: includes,
  build_by_default: false,
  install: install_libraries,
)

if install_libraries
  pkgconfig.generate(libshred, description: 'Shreds and their pools', libraries: '-pthread')
endif
