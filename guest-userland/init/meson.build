# SPDX-License-Identifier: MIT
executable(
  'init',
  'channel.c',
  'deadlock.c',
  'files.c',
  'findings.c',
  'init.c',
  'modules.c',
  'settings.c',
  'system.c',
  include_directories: includes,
  link_args: '-static',
  install: true,
  install_dir: helper_dir,
)
