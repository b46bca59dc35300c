# SPDX-License-Identifier: MIT
# The calls of <shred.h> with no driver: see docs/mechanisms/user-mode.md.
policies = get_option('policies')

libshred_user = static_library(
  'shred-user',
  f'../arch/@arch@/shred_call.S',
  '../libshred/hint.c',
  '../libshred/spool.c',
  'blocks.c',
  'children.c',
  'entries.c',
  'policy.c',
  'pools.c',
  'settings.c',
  'signals.c',
  arch == 'arm' ? [] : 'keys.c',
  policies / 'lru.c',
  # To pack a request's fields into vectors first takes longer than to store them.
  c_args: ['-DSHRED_USER_MODE', '-fno-tree-vectorize'],
  include_directories: [includes, include_directories('../libshred', policies)],
  install: true,
)
pkgconfig.generate(libshred_user, description: 'Shreds without the driver', libraries: '-pthread')
