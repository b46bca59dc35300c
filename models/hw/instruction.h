// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "hw/types.h"

namespace pinfold {

// The guest's registers, numbered alike for every architecture.
using Register = std::uint8_t;
constexpr Register kFirstVector = 32, kFlags = 96;
constexpr Register kNoRegister = 127;
constexpr bool is_vector(Register name) { return kFirstVector <= name && name < kFlags; }

// Where an instruction may send control.
enum class Branch : std::uint8_t { None, Jump, Call, Return, IndirectJump, IndirectCall };
constexpr bool is_call(Branch kind) { return kind == Branch::Call || kind == Branch::IndirectCall; }

// As much of an instruction as its cost depends on.
struct Instruction {
  enum class Kind : std::uint8_t {
    Plain,
    Nothing,  // takes an issue slot, and no unit
    Move,     // between registers
    Shifted,  // arithmetic on a shifted operand, or an LEA of three parts
    Shift,    // which only half of the integer units can do
    Multiply,
    Divide,
    Vector,  // simple integer arithmetic in vector registers
    Lookup,  // of bytes, in a table that vector registers hold
    Floating,
    FloatingMultiply,
    MultiplyThenAdd,  // in floating point, and not fused
    FloatingDivide,
    Crypto,
    String,  // one turn of a repeated string instruction
    // These hold up the instructions behind them.
    CacheMaintenance,
    RightsRead,
    ClockRead,
    Pause,
    Microcoded,
    StateTransfer,  // saves or restores all vector registers
    // These also wait for the instructions before them.
    SystemWrite,  // to the mode, the interrupt mask, or a register that has no cost of its own
    ExceptionReturn,
    SystemReturn,
    LoadBarrier,
    InstructionBarrier,
    // These wait for earlier stores to reach the cache as well.
    MemoryBarrier,
    CompletionBarrier,
    // A mark of the harness's, which costs what Plain does.
    Marker,
  };

  Kind kind = Kind::Plain;
  std::uint8_t bytes = 4;
  Branch branch = Branch::None;
  bool conditional = false;
  // The simulator tells the core of something when this runs, although its block may go on.
  bool reports = false;
  // A conditional branch that joins the arithmetic before it in one slot.
  bool fuses = false;
  // The width of a vector operation.
  std::uint8_t vector_bytes = 0;
  // How many registers the table of a Lookup has.
  std::uint8_t table_registers = 0;
  // The source that passes through a shifter.
  Register shifted = kNoRegister;
  // The source that an integer product is added to.
  Register accumulator = kNoRegister;

  bool branches() const { return branch != Branch::None; }
  bool operator==(const Instruction&) const = default;
};

// A register that an instruction reads or writes.
struct Operand {
  Register name;
  // A source is part of an address; a result derives from what was loaded.
  bool via_memory = false;

  bool operator==(const Operand&) const = default;
};

// A load or a store of at most a line. Its address is known only once it has run.
struct DataAccess {
  Access kind;
  std::uint8_t bytes;
};

// An instruction, with what ties it to its neighbours.
struct Step {
  Instruction instruction{};
  std::vector<Operand> sources{}, results{};
  // Of a long run of words, only enough are listed to name every line that it touches. So a push
  // among other pushes may move bytes and list no access.
  std::vector<DataAccess> accesses{};
  unsigned bytes_loaded = 0, bytes_stored = 0;

  bool accesses_memory() const { return bytes_loaded || bytes_stored; }

  // For sources that the simulator cannot see, since one of its helpers fetches them by itself.
  void also_reads(Register name) {
    if (!std::ranges::count(sources, name, &Operand::name)) sources.push_back({name});
  }
  void also_reads_results() {
    for (const Operand& result : results) also_reads(result.name);
  }
};

}  // namespace pinfold
