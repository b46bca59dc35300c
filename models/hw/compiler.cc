// SPDX-License-Identifier: MIT
#include "hw/compiler.h"

#include <sys/mman.h>

#include <cstddef>
#include <ranges>

#include "hw/assembler.h"
#include "hw/core.h"
#include "hw/pruning.h"

namespace pinfold {
namespace {

using namespace host;
using enum Assembler::Arithmetic;
using Kind = Operation::Kind;

constexpr std::size_t kCodeBytes = 64 << 20;
// The sum of a block's gaps must fit an immediate.
constexpr Ticks kLongestGap = 1 << 20;

// A compiled block is a Block::Finish. It leaves both arguments alone, and ends with a jump to
// another. It uses only the registers that a callee need not preserve.
constexpr Reg kPipeline = rdi, kNext = rsi;
constexpr Reg kDispatch = r8, kRetired = r9, kWaiting = r10, kAddresses = r11;
constexpr Reg kTime = rax;

#define FIELD(name) \
  Memory { kPipeline, offsetof(Pipeline, name) }

Memory element(Memory array, unsigned index) {
  array.displacement += 8 * index;
  return array;
}

Memory indexed(Memory array, Reg index, unsigned shift = 0, unsigned field = 0) {
  return {array.base, array.displacement + static_cast<std::int32_t>(field), index, shift};
}

Memory ready(Register name) { return element(FIELD(ready), name); }
Memory address(const Operation& access) { return element({kAddresses, 0}, access.index); }

class Emitter {
 public:
  Emitter(const Limits& limits, bool lru, const std::uint8_t* origin)
      : limits_(limits), lru_(lru), code_(origin) {}

  const std::vector<std::uint8_t>& emit(const Block& block, const std::uint64_t* addresses) {
    if (block.accesses) code_.move_pointer(kAddresses, addresses);
    code_.move(kDispatch, FIELD(dispatch));
    code_.move(kRetired, FIELD(retired));
    const std::vector<Needs> needs = prune(block.operations);
    for (std::size_t i = 0; i < needs.size(); ++i) run(block.operations[i], needs[i]);
    settle_dispatch();
    code_.store(FIELD(dispatch), kDispatch);
    code_.store(FIELD(retired), kRetired);
    follow(block);
    handle_misses();
    return code_.bytes();
  }

 private:
  struct Miss {
    const Operation* access;
    Memory start;
    std::int32_t gaps;
    Assembler::Jump jump;
    std::size_t resume;
  };

  // Each block has its own test, so that the host can guess along with the guest.
  void follow(const Block& block) {
    if (block.conditional) {
      code_.move_pointer(rax, reinterpret_cast<const void*>(raw(block.end)));
      code_.apply(Compare, rax, Memory{kNext, offsetof(Block, start)});
      const auto taken = code_.jump_unless_equal();
      code_.jump_to(reinterpret_cast<const void*>(Core::follower_of(block, true)));
      code_.land(taken);
    }
    code_.jump_to(reinterpret_cast<const void*>(Core::follower_of(block, false)));
  }

  // Returns the jump that a miss takes. For a load that hits, it leaves the line's way in rcx.
  Assembler::Jump find_shortcut(const Operation& access) {
    using Entry = Shortcuts::Entry;
    constexpr unsigned kEntryShift = std::countr_zero(sizeof(Entry));
    static_assert(sizeof(Entry) == 1 << kEntryShift);
    const bool loads = access.kind == Kind::Load;
    const auto entry = [](unsigned field) {
      return indexed(FIELD(shortcuts.entries), rcx, 0, field);
    };

    code_.move(rcx, address(access));
    code_.address_of(rdx, {rcx, access.last_byte});
    code_.shift_right(rdx, kLineShift);
    code_.shift_right(rcx, kLineShift - kEntryShift);
    code_.apply_constant(And, rcx, (Shortcuts::kEntries - 1) << kEntryShift);
    code_.apply(Compare, rdx, entry(loads ? offsetof(Entry, loads) : offsetof(Entry, stores)));
    const auto miss = code_.jump_unless_equal();
    if (loads || lru_) code_.move(rcx, entry(offsetof(Entry, way)));
    if (lru_) {
      code_.move(rdx, FIELD(counters.instructions));
      code_.store({rcx, offsetof(Way, used)}, rdx);
    }
    return miss;
  }

  // This code lies out of the way, after the block's end.
  void handle_misses() {
    if (misses_.empty()) return;
    const std::size_t interpret = code_.here();
    call_interpreter();

    for (const auto& [access, start, gaps, jump, resume] : misses_) {
      code_.land(jump);
      code_.apply_constant(Compare, address(*access), static_cast<std::int32_t>(kNoAddress));
      const auto has_run = code_.jump_unless_equal();
      add_to_time(start, access->latency);
      code_.land(code_.jump(), resume);

      code_.land(has_run);
      code_.address_of(rdx, start);
      code_.move_pointer(rcx, access);
      if (gaps) code_.apply_constant(Add, kDispatch, gaps);
      code_.land(code_.call(), interpret);
      if (gaps) code_.apply_constant(Subtract, kDispatch, gaps);
      code_.land(code_.jump(), resume);
    }
  }

  // A subroutine. It takes the operation in rcx and its start in rdx, and leaves its end in kTime.
  void call_interpreter() {
    // With the two return addresses, an even number of words keeps the stack aligned.
    constexpr std::array kSaved{kPipeline, kNext, kWaiting, kAddresses};
    code_.store(FIELD(dispatch), kDispatch);
    code_.store(FIELD(retired), kRetired);
    for (const Reg each : kSaved) code_.push(each);
    code_.move(rsi, rcx);
    code_.call(reinterpret_cast<const void*>(Core::interpret_access));
    for (const Reg each : std::views::reverse(kSaved)) code_.pop(each);
    code_.move(kDispatch, FIELD(dispatch));
    code_.move(kRetired, FIELD(retired));
    code_.return_to_caller();
  }

  void run(const Operation& operation, const Needs& needs) {
    if (operation.executes()) return execute(operation, needs);
    if (operation.kind == Kind::Dispatch) return dispatch(operation);
    settle_dispatch();
    if (operation.kind != Kind::Report) code_.maximum(kDispatch, kRetired);
    if (operation.kind == Kind::DrainStores) code_.maximum(kDispatch, FIELD(stores_done));
  }

  // Gaps are added up here, and reach the register only when it is compared.
  void settle_dispatch() {
    if (gaps_) code_.apply_constant(Add, kDispatch, std::exchange(gaps_, 0));
  }

  void wait_for(Reg time, const Source& source) {
    if (!source.lead) return code_.maximum(time, ready(source.name));
    code_.move(rcx, ready(source.name));
    code_.apply_constant(Add, rcx, source.lead * kTicksPerCycle);
    code_.maximum(time, rcx);
  }

  // Returns the operation's start, as a register and an offset.
  Memory start(const Operation& operation, const Needs& needs) {
    if (needs.sources.empty()) return {kDispatch, gaps_};
    if (needs.dispatch) settle_dispatch();
    if (operation.issues) {
      settle_dispatch();
      for (const Source& source : needs.sources) wait_for(kDispatch, source);
      return {kDispatch, 0};
    }

    const Source& first = needs.sources.front();
    if (first.name != kPreviousResult) code_.move(kTime, ready(first.name));
    if (first.lead) code_.apply_constant(Add, kTime, first.lead * kTicksPerCycle);
    for (const Source& source : std::span(needs.sources).subspan(1)) wait_for(kTime, source);
    if (needs.dispatch) code_.maximum(kTime, kDispatch);
    return {kTime, 0};
  }

  void add_to_time(Memory from, Ticks ticks) {
    from.displacement += ticks;
    if (from.base != kTime || from.displacement) code_.address_of(kTime, from);
  }

  // Leaves the address in rdx, and returns the entry of the latest store that may have had it.
  Memory find_store(const Operation& access, unsigned field) {
    static_assert(sizeof(Pipeline::Store) == 4 << Pipeline::kStoreShift);
    code_.move(rdx, address(access));
    code_.move(rcx, rdx);
    code_.apply_constant(And, rcx, (Pipeline::kStores - 1) << Pipeline::kStoreShift);
    return indexed(FIELD(stores), rcx, 2, field);
  }

  void load(const Operation& operation, Memory start) {
    add_to_time(start, 0);
    code_.maximum(kTime, Memory{rcx, offsetof(Way, arrival)});
    if (!limits_.follows_stores) return add_to_time({kTime, 0}, operation.latency);

    const Ticks forwarding = in_ticks(operation.forwarding);
    add_to_time({kTime, 0}, operation.latency - forwarding);
    Memory entry = find_store(operation, offsetof(Pipeline::Store, address));
    code_.apply(Compare, rdx, entry);
    entry.displacement += offsetof(Pipeline::Store, started);
    code_.move(rdx, kTime);
    code_.move_if_equal(rdx, entry);
    code_.maximum(kTime, rdx);
    add_to_time({kTime, 0}, forwarding);
  }

  void store(const Operation& operation, Memory start) {
    add_to_time(start, operation.latency);
    if (!limits_.follows_stores) return;

    Memory entry = find_store(operation, offsetof(Pipeline::Store, address));
    code_.store(entry, rdx);
    entry.displacement += offsetof(Pipeline::Store, started);
    code_.store(entry, kTime);
  }

  void access(const Operation& operation, Memory start) {
    const auto miss = find_shortcut(operation);
    operation.kind == Kind::Load ? load(operation, start) : store(operation, start);
    code_.move_constant(address(operation), static_cast<std::int32_t>(kNoAddress));
    misses_.push_back({&operation, start, gaps_, miss, code_.here()});
  }

  void execute(const Operation& operation, const Needs& needs) {
    const Memory begins = start(operation, needs);
    if (operation.queued && begins.base == kTime && limits_.scheduler_share) {
      queued_++ ? code_.apply(Add, kWaiting, kTime) : code_.move(kWaiting, kTime);
    }

    if (operation.accesses_memory()) {
      access(operation, begins);
    } else {
      add_to_time(begins, operation.latency);
    }
    for (const Register result : needs.results) code_.store(ready(result), kTime);
    if (needs.retirement) code_.maximum(kRetired, kTime);
    if (operation.issues) gaps_ += operation.gap;
  }

  void dispatch(const Operation& operation) {
    if (queued_) {
      code_.multiply(rcx, kDispatch, std::exchange(queued_, 0));
      code_.apply(Subtract, kWaiting, rcx);
      code_.multiply(kWaiting, kWaiting, limits_.scheduler_share);
      code_.shift_right(kWaiting, Limits::kShareShift);
      code_.move_constant(rcx, operation.gap);
      code_.maximum(kWaiting, rcx);
      code_.apply(Add, kDispatch, kWaiting);
    } else {
      code_.apply_constant(Add, kDispatch, operation.gap);
    }
    code_.move(rcx, FIELD(dispatched));
    code_.apply_constant(Add, rcx, operation.index);
    code_.store(FIELD(dispatched), rcx);
    code_.shift_right(rcx, kDispatchShift);
    code_.address_of(rdx, {rcx, -static_cast<std::int32_t>(limits_.groups)});
    code_.apply_constant(And, rcx, limits_.group_mask);
    code_.apply_constant(And, rdx, limits_.group_mask);
    code_.store(indexed(FIELD(group_retired), rcx, 3), kRetired);
    code_.maximum(kDispatch, indexed(FIELD(group_retired), rdx, 3));
  }

  const Limits& limits_;
  const bool lru_;
  Assembler code_;
  std::vector<Miss> misses_;
  std::int32_t gaps_ = 0;
  // How many starts kWaiting is the sum of.
  unsigned queued_ = 0;
};

#undef FIELD

}  // namespace

Compiler::Compiler(const Profile& profile, const std::uint64_t* addresses, std::uint32_t after_runs)
    : limits_(profile), lru_(profile.l1d.lru), addresses_(addresses), after_runs_(after_runs) {
#ifdef __x86_64__
  // Close to the models' own code, blocks reach it with direct jumps. This is only a hint.
  const auto own_code = reinterpret_cast<std::uintptr_t>(Core::interpret);
  const auto near = (own_code & -kCodeBytes) - 16 * kCodeBytes;
  void* at = mmap(reinterpret_cast<void*>(near), kCodeBytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (at == MAP_FAILED) return;
  code_ = static_cast<std::uint8_t*>(at);
  madvise(code_, kCodeBytes, MADV_HUGEPAGE);
#endif
}

Compiler::~Compiler() {
  if (code_) munmap(code_, kCodeBytes);
}

void Compiler::compile(const Block& block) {
  const auto slow = [](const Operation& each) { return each.gap > kLongestGap; };
  if (!code_ || std::ranges::any_of(block.operations, slow)) return;

  Emitter emitter(limits_, lru_, code_ + used_);
  const auto& bytes = emitter.emit(block, addresses_);
  if (used_ + bytes.size() > kCodeBytes) return;
  std::ranges::copy(bytes, code_ + used_);
  block.finish = reinterpret_cast<Block::Finish>(code_ + used_);
  used_ += (bytes.size() + 15) & ~std::size_t{15};
}

}  // namespace pinfold
