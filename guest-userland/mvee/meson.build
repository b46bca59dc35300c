# SPDX-License-Identifier: MIT
if arch != 'x86' or get_option('zydis') == '' or get_option('zycore') == ''
  error('The monitor needs cross/x86.ini, -Dzydis=FOLDER and -Dzycore=FOLDER')
endif
zydis = meson.project_source_root() / get_option('zydis')
zycore = meson.project_source_root() / get_option('zycore')

zydis_includes = include_directories(zydis / 'include', zycore / 'include', is_system: true)
libzydis = static_library(
  'Zydis',
  zydis / 'src/Decoder.c',
  zydis / 'src/DecoderData.c',
  zydis / 'src/Encoder.c',
  zydis / 'src/EncoderData.c',
  zydis / 'src/Mnemonic.c',
  zydis / 'src/Register.c',
  zydis / 'src/SharedData.c',
  zydis / 'src/Utils.c',
  c_args: ['-DNDEBUG', '-DZYDIS_STATIC_BUILD', '-DZYCORE_STATIC_BUILD'],
  include_directories: [zydis_includes, include_directories(zydis / 'src')],
  override_options: ['warning_level=0', 'werror=false'],
)

call_names = custom_target(
  output: 'call-names.h',
  command: ['sh', files('call-names.sh'), cc.cmd_array()],
  capture: true,
)

# It is static, so it runs on an x86-64 host too.
executable(
  'mvee',
  'monitor/access.c',
  'monitor/agents.c',
  'monitor/arguments.c',
  'monitor/calls.c',
  'monitor/children.c',
  'monitor/cores.c',
  'monitor/environment.c',
  'monitor/filter.c',
  'monitor/heap.c',
  'monitor/instruction.c',
  'monitor/layout.c',
  'monitor/main.c',
  'monitor/mappings.c',
  'monitor/native.S',
  'monitor/outputs.c',
  'monitor/patch.c',
  'monitor/profile.c',
  'monitor/relaxed.c',
  'monitor/rendezvous.c',
  'monitor/shared.c',
  'monitor/signals.c',
  'monitor/spinning.c',
  'monitor/stop.c',
  'monitor/strings.c',
  'monitor/table.c',
  'monitor/temporary_names.c',
  'monitor/threads.c',
  'monitor/tracing.c',
  'monitor/waiting.c',
  call_names,
  c_args: ['-mcx16', '-flto'],
  include_directories: [includes, zydis_includes],
  link_args: ['-mcx16', '-flto', '-static'],
  link_with: libzydis,
  install: true,
  install_dir: helper_dir,
)

# The agent, which the monitor looks for beside itself.
shared_module(
  'mvee',
  'agent/agent.c',
  'agent/calls.c',
  'agent/patched-entries.S',
  'agent/patched.c',
  'agent/wrappers.c',
  c_args: [
    ['-mcx16', '-fvisibility=hidden', '-fno-semantic-interposition', '-U_FORTIFY_SOURCE'],
    # A patched site calls it between any two instructions, so it leaves the vector registers alone.
    '-mgeneral-regs-only',
    # It calls the gate from inline assembly.
    '-mno-red-zone',
    # Its loops must not become calls of its own wrappers.
    ['-fno-builtin', '-fno-tree-loop-distribute-patterns'],
  ],
  include_directories: includes,
  link_args: '-Wl,-z,now,-Bsymbolic',
  install: true,
  install_dir: helper_dir,
)
