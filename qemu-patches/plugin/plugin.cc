// SPDX-License-Identifier: GPL-2.0-or-later
// Feeds the models from QEMU. All cores run on one host thread, so nothing here locks.
#include <pinfold/marker.h>

#include <deque>
#include <fstream>
#include <iostream>

#include "checking.h"
#include "marker.h"
#include "options.h"
#include "qemu.h"
#include "report.h"
#include "target.h"
#include "trace.h"

namespace pinfold::plugin {
namespace {

Core* running;
unsigned running_index;
Ticks slice_end;

Options options;
const Target* target;
const QemuTimingHost* host;
// Never destroyed: the cores go on running while QEMU's main thread exits.
Machine* machine;
Report* report;
// Null unless one was asked for.
DriverTrace* trace;
// Both are null without the checker.
LinuxSymbols* symbols;
CheckerHost* checking;
auto& blocks = *new std::deque<Block>;

// The running core, brought up to the present.
Core& current() {
  running->catch_up();
  return *running;
}

// The same, where its block is over.
Core& after_block() {
  running->complete_block();
  return *running;
}

// x86 tells of a fault before it says how much of the block has run, so this waits for the
// exception.
struct Fault {
  Virt address;
  Access access;
  bool closed_domain;
};
std::optional<Fault> pending_fault;

void take_exception() {
  Core& core = after_block();
  if (const auto fault = std::exchange(pending_fault, {})) {
    core.fault(fault->address, fault->access, fault->closed_domain);
  }
  core.take_exception();
}

[[gnu::noinline]] void execute_last(void* block) {
  host->end_slice();
  running->execute(*static_cast<const Block*>(block));
}

void execute(void* block) {
  if (running->retired() >= slice_end) [[unlikely]]
    return execute_last(block);
  running->execute(*static_cast<const Block*>(block));
}

void execute_hunting(void* block) {
  running->complete_block();
  if (const Cycles delay = machine->checker()->delay(running_index)) {
    running->idle_until(running->clock() + delay);
  }
  execute(block);
}

[[noreturn]] void give_up(std::string_view reason) {
  std::cerr << "pinfold plugin: " << reason << '\n';
  std::_Exit(1);
}

void write_control_register(std::uint32_t reg, std::uint64_t value) try {
  current().write_register(reg, value);
} catch (const std::domain_error& error) {
  give_up(error.what());
}

// QEMU counts instructions by other means, so a block that the models missed shows here.
void check_instruction_count() {
  std::uint64_t counted = 0;
  for (const Core& core : machine->cores()) counted += core.counters().instructions;
  if (counted != host->instructions()) report->set_miscounted();
}

void flush_trace() {
  if (trace && !trace->flush()) give_up("the trace could not be written");
}

void end_program() {
  report->program().end(*machine, running->clock());
  check_instruction_count();
  flush_trace();
  if (Checker* checker = machine->checker()) checker->finish();
  std::ofstream out(options.report);
  report->write(out);
}

void on_kernel_marker(void*) {
  running->catch_up();
  const Marker marker = Marker::read(target->marker_registers);
  if (marker.operation - PINFOLD_MARK_COUNT(0) < kGuestCounters) {
    running->count(marker.operation - PINFOLD_MARK_COUNT(0));
  } else if (marker.operation == PINFOLD_MARK_EVENT && trace) {
    trace->add(running->clock(), running_index, marker);
  }
}

void on_user_marker(void*) {
  running->catch_up();
  const Marker marker = Marker::read(target->marker_registers);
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

void on_kernel_function(void* block) {
  checking->kernel().observe(*machine->checker(), running_index, static_cast<Block*>(block)->start);
}

void on_completion_barrier(void*) { machine->checker()->note_completion(running_index); }

std::vector<Operand> operands(const QemuTimingOperand* first, unsigned count) {
  std::vector<Operand> all;
  all.reserve(count);
  for (const auto& [name, via_memory] : std::span(first, count)) {
    all.push_back({static_cast<Register>(name), via_memory});
  }
  return all;
}

void* translate(const QemuTimingBlock* given) {
  const Target::Decoder decode = target->make_decoder(given->mode);
  std::vector<Step> steps(given->n_insns);

  for (const auto& [bytes, store, insn] : std::span(given->accesses, given->n_accesses)) {
    steps[insn].accesses.push_back({store ? Access::Store : Access::Load, bytes});
  }
  for (unsigned i = 0; i < steps.size(); ++i) {
    QemuTimingInsn& insn = given->insns[i];
    Step& step = steps[i];
    step.sources = operands(insn.sources, insn.n_sources);
    step.results = operands(insn.results, insn.n_results);
    step.bytes_loaded = insn.bytes_loaded;
    step.bytes_stored = insn.bytes_stored;
    decode({insn.bytes, insn.length}, step);
    if (step.instruction.kind == Instruction::Kind::Marker) {
      insn.before = given->mode & QEMU_TIMING_CODE_PRIVILEGED ? on_kernel_marker : on_user_marker;
    } else if (checking && target->completes_broadcasts(step.instruction, {insn.bytes, insn.length},
                                                        given->mode)) {
      insn.before = on_completion_barrier;
    }
  }
  if (checking && checking->kernel().observes(Virt{given->vaddr})) {
    given->insns[0].before = on_kernel_function;
  }
  return &blocks.emplace_back(Virt{given->vaddr}, steps, options.profile);
}

// This leaves the core as it is, so that the counts do not depend on what QEMU has cached.
QemuTimingLookup look_up(std::uint64_t address, QemuTimingAccessType type, std::uint64_t* frame) {
  return ask_checker(*machine->checker(), running_index, Virt{address}, type, frame);
}

void forget_blocks(qemu_plugin_id_t) {
  machine->forget_blocks();
  blocks.clear();
}

void start(const QemuTimingHost* given) {
  host = given;
  const Ram ram{Phys{host->ram_base}, {host->ram, host->ram_bytes}};
  if (symbols) checking = new CheckerHost(*host, {*symbols, target->linux_abi, ram}, options.leaks);
  machine = new Machine(options.profile, {.cores = host->cores,
                                          .ram = ram,
                                          .addresses = {host->addresses, QEMU_TIMING_MAX_ACCESSES},
                                          .seed = options.seed,
                                          .make_mmu = target->make_mmu,
                                          .checker_host = checking});
  if (options.hunts) machine->checker()->hunt(options.seed);
  report = new Report(*machine);
  if (!options.trace.empty()) trace = new DriverTrace(options.trace);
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
    .translate = translate,
    .run =
        [](unsigned core, std::uint64_t until) {
          running = &machine->cores()[core];
          running_index = core;
          slice_end = in_ticks(until);
        },
    .stop = [] { after_block(); },
    .clock = [](unsigned core) -> std::uint64_t {
      // A debugger can read a cycle counter before the machine has started.
      if (!machine) return 0;
      if (running) after_block();
      return machine->cores()[core].clock();
    },
    .idle = [](unsigned core, std::uint64_t until) { machine->cores()[core].idle_until(until); },
    .moved_line = [] { return machine->caches().take_moved_line(); },
    .execute = execute,
    .rewind = [](unsigned instructions) { running->rewind(instructions); },
    .control_write = write_control_register,
    .lookup = nullptr,
    .fault =
        [](std::uint64_t address, bool fetch, bool rights) {
          pending_fault = {Virt{address}, fetch ? Access::Fetch : Access::Load, rights};
        },
    .exception = take_exception,
    .system_call = [] { after_block().take_system_call(); },
    .user_return = [] { after_block().return_to_user(); },
};

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t* info, int argc,
                                           char** argv) {
  try {
    options = Options::parse({argv, static_cast<std::size_t>(argc)});
    target = &Target::named(info->target_name);
    if (!options.leaks.empty()) symbols = new LinuxSymbols(options.symbols, target->linux_abi);
  } catch (const std::exception& error) {
    std::cerr << "pinfold plugin: " << error.what() << '\n';
    return 1;
  }
  qemu_timing_model.clock_khz = options.profile.clock_mhz * 1000;
  qemu_timing_model.quantum_cycles = options.quantum_cycles;
  qemu_timing_model.wake_cycles = options.profile.cycles.wake;
  if (symbols) qemu_timing_model.lookup = look_up;
  if (options.hunts) qemu_timing_model.execute = execute_hunting;

  qemu_plugin_register_flush_cb(id, forget_blocks);
  qemu_plugin_register_atexit_cb(id, [](qemu_plugin_id_t, void*) { flush_trace(); }, nullptr);
  return 0;
}

}  // extern "C"

}  // namespace pinfold::plugin
