// SPDX-License-Identifier: GPL-2.0-or-later
// Feeds the models from QEMU. All cores run on one host thread, so nothing here locks.
#include <pinfold/marker.h>

#include <deque>
#include <fstream>
#include <iostream>

#include "hw/arm/decoder.h"
#include "hw/arm/mmu.h"
#include "marker.h"
#include "options.h"
#include "qemu.h"
#include "report.h"

namespace pinfold::plugin {
namespace {

static_assert(QEMU_TIMING_CP15(0, 8, 3, 1) == arm::TLBIMVAIS);

// The callbacks ignore QEMU's cpu_index, which is that of whichever core translated the block.
Core* running;
Cycles slice_end;

Options options;
const QemuTimingHost* host;
// Never destroyed: the cores go on running while QEMU's main thread exits.
Machine* machine;
Report* report;
auto& blocks = *new std::deque<Block>;

void on_block(unsigned, void* block) {
  running->execute(*static_cast<const Block*>(block));
  if (running->clock() >= slice_end) [[unlikely]] host->end_slice();
}

void on_load(unsigned, qemu_plugin_meminfo_t info, std::uint64_t address, void*) {
  running->load(Virt{address}, QEMU_TIMING_ACCESS_BYTES(info));
}

void on_store(unsigned, qemu_plugin_meminfo_t info, std::uint64_t address, void*) {
  running->store(Virt{address}, QEMU_TIMING_ACCESS_BYTES(info));
}

// QEMU counts instructions by other means, so a block that the models missed shows here.
void check_instruction_count() {
  std::uint64_t counted = 0;
  for (const Core& core : machine->cores()) counted += core.counters().instructions;
  if (counted != host->instructions()) report->set_miscounted();
}

void end_program() {
  report->program().end(*machine, running->clock());
  check_instruction_count();
  std::ofstream out(options.report);
  report->write(out);
}

void on_kernel_marker(unsigned, void*) {
  if (Marker::read().operation == PINFOLD_MARK_RETAG) running->count_retag();
}

void on_user_marker(unsigned, void*) {
  const Marker marker = Marker::read();
  switch (marker.operation) {
    case PINFOLD_MARK_PROGRAM_BEGIN: return report->program().begin(*machine, running->clock());
    case PINFOLD_MARK_PROGRAM_END: return end_program();
    case PINFOLD_MARK_BEGIN:
    case PINFOLD_MARK_END: {
      const auto name = marker.name();
      if (!name) return report->count_ignored_mark();
      if (marker.operation == PINFOLD_MARK_END) return report->end(*name, running->clock());
      return report->begin(*name, running->clock());
    }
  }
}

void on_translation(qemu_plugin_id_t, qemu_plugin_tb* tb) {
  const unsigned mode = host->code_mode();
  arm::Decoder decoder(mode & QEMU_TIMING_CODE_THUMB);
  Block& block = blocks.emplace_back(Virt{qemu_plugin_tb_vaddr(tb)});

  for (std::size_t i = 0; i < qemu_plugin_tb_n_insns(tb); ++i) {
    qemu_plugin_insn* insn = qemu_plugin_tb_get_insn(tb, i);
    std::uint8_t bytes[4] = {};
    const Instruction instruction =
        decoder.next({bytes, qemu_plugin_insn_data(insn, bytes, sizeof bytes)});

    block.append(instruction, options.profile);
    qemu_plugin_register_vcpu_mem_cb(insn, on_load, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_R, {});
    qemu_plugin_register_vcpu_mem_cb(insn, on_store, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_W, {});
    if (instruction.kind == Instruction::Kind::Marker) {
      qemu_plugin_register_vcpu_insn_exec_cb(
          insn, mode & QEMU_TIMING_CODE_PRIVILEGED ? on_kernel_marker : on_user_marker,
          QEMU_PLUGIN_CB_R_REGS, {});
    }
  }
  qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, QEMU_PLUGIN_CB_NO_REGS, &block);
}

void start(const QemuTimingHost* given) {
  host = given;
  machine = new Machine(options.profile,
                        {.cores = host->cores,
                         .ram = {Phys{host->ram_base}, {host->ram, host->ram_bytes}},
                         .seed = options.seed,
                         .make_mmu = [] { return std::make_unique<arm::Mmu>(); }});
  report = new Report(*machine);
}

}  // namespace

extern "C" {

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

QEMU_PLUGIN_EXPORT QemuTimingModel qemu_timing_model = {
    .version = QEMU_TIMING_MODEL_VERSION,
    .clock_khz = 0,
    .quantum_cycles = 0,
    .wake_cycles = 0,
    .start = start,
    .run =
        [](unsigned core, std::uint64_t until) {
          running = &machine->cores()[core];
          slice_end = until;
        },
    .clock = [](unsigned core) { return machine->cores()[core].clock(); },
    .idle = [](unsigned core, std::uint64_t until) { machine->cores()[core].idle_until(until); },
    .rewind = [](unsigned instructions) { running->rewind(instructions); },
    .control_write =
        [](std::uint32_t reg, std::uint64_t value) { running->write_register(reg, value); },
    .fault =
        [](std::uint64_t address, bool fetch, bool rights) {
          running->fault(Virt{address}, fetch ? Access::Fetch : Access::Load, rights);
        },
    .exception = [] { running->take_exception(); },
};

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t*, int argc,
                                           char** argv) {
  try {
    options = Options::parse({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    std::cerr << "pinfold plugin: " << error.what() << '\n';
    return 1;
  }
  qemu_timing_model.clock_khz = options.profile.clock_mhz * 1000;
  qemu_timing_model.quantum_cycles = options.quantum_cycles;
  qemu_timing_model.wake_cycles = options.profile.cycles.wake;

  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_flush_cb(id, [](qemu_plugin_id_t) { blocks.clear(); });
  return 0;
}

}  // extern "C"

}  // namespace pinfold::plugin
