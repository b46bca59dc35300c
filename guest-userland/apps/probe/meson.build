# SPDX-License-Identifier: MIT
shared_module(
  'probe',
  'probe.c',
  'scan.c',
  name_prefix: '',
  c_args: '-fvisibility=hidden',
  link_args: '-Wl,-z,now',
  include_directories: includes,
  install: true,
  install_dir: helper_dir,
)
