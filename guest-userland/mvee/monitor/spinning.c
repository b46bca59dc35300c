// SPDX-License-Identifier: MIT
// Finds a thread that waits for another without a system call. Its loop brings every register, and
// all that it stores to, back to what it was, so it makes no difference how often each variant has
// gone round.
#include <string.h>
#include <sys/wait.h>

#include "instruction.h"
#include "threads.h"
#include "tracing.h"
#include "waiting.h"

#define LONGEST_LOOP 48

// Any other report is left for the monitor's loop.
static bool stops_with(struct variant *v, int event, int code) {
  const int *status;

  while (!(status = look_at_report(v->pid))) collect_report();
  if (!WIFSTOPPED(*status) || *status >> 8 != (SIGTRAP | event << 8)) return false;
  if (code) trace(v, PTRACE_GETSIGINFO, 0, &v->signal);
  if (code && v->signal.si_code != code) return false;
  await_report(v);
  trace(v, PTRACE_GETREGS, 0, &v->regs);
  return true;
}

// What the steps so far have found at the places that they stored to.
static struct store {
  uint64_t address;
  size_t bytes;
  uint8_t before[MAX_OPERAND];
} stores[LONGEST_LOOP];
static int store_count;

// Returns false if it cannot tell what the instruction stores. What a push leaves does not matter.
static bool note_store(struct variant *v, struct instruction *in) {
  for (int i = 0; i < in->decoded.operand_count; i++) {
    const ZydisDecodedOperand *o = &in->operands[i];
    struct store *store = &stores[store_count % LONGEST_LOOP];
    int64_t bias;

    if (o->type != ZYDIS_OPERAND_TYPE_MEMORY || !(o->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
      continue;
    if (i >= in->decoded.operand_count_visible && o->mem.base == ZYDIS_REGISTER_RSP) continue;
    if (o->size > 8 * MAX_OPERAND || o->mem.type != ZYDIS_MEMOP_TYPE_MEM) return false;
    in->form = PLAIN, in->memory_operand = i;
    store->address = operand_address(in, &v->regs, &bias);
    if (o->mem.base == ZYDIS_REGISTER_RIP) store->address += v->regs.rip + in->decoded.length;
    if (o->mem.segment == ZYDIS_REGISTER_FS) store->address += v->regs.fs_base;
    store->bytes = peek(v, store->address, store->before, o->size / 8);
    store_count++;
  }
  return true;
}

// Only the first store to a place says what was there before the loop.
static bool has_memory_changed(struct variant *v) {
  for (const struct store *s = stores; s < stores + store_count; s++) {
    const struct store *first = stores;
    uint8_t now[MAX_OPERAND];

    while (first->address != s->address) first++;
    if (memcmp(now, first->before, peek(v, first->address, now, first->bytes))) return true;
  }
  return false;
}

// A step must not make a system call unchecked, nor let pushf show the trap flag.
static bool step(struct variant *v) {
  struct instruction in;

  if (!decode(v, v->regs.rip, &in) || !note_store(v, &in)) return false;
  const ZydisInstructionCategory kind = in.decoded.meta.category;

  if (kind == ZYDIS_CATEGORY_SYSCALL || kind == ZYDIS_CATEGORY_INTERRUPT) return false;
  if (in.decoded.mnemonic == ZYDIS_MNEMONIC_PUSHFQ) return false;
  trace(v, PTRACE_SINGLESTEP, 0, 0);
  v->state = stops_with(v, 0, TRAP_TRACE) ? v->state : RUNNING;
  return v->state != RUNNING;
}

static bool comes_full_circle(struct variant *v) {
  struct user_fpregs_struct vectors[2];
  // The first step clears the flag that resumes an instruction.
  if (!step(v)) return false;
  const struct user_regs_struct first = v->regs;

  store_count = 0;
  trace(v, PTRACE_GETFPREGS, 0, &vectors[0]);
  for (int steps = 0; steps < LONGEST_LOOP && step(v); steps++) {
    if (memcmp(&first, &v->regs, sizeof first)) continue;
    trace(v, PTRACE_GETFPREGS, 0, &vectors[1]);
    return !memcmp(&vectors[0], &vectors[1], sizeof *vectors) && !has_memory_changed(v);
  }
  return false;
}

static bool reaches_leader(struct variant *v) {
  for (int steps = 0; steps < LONGEST_LOOP && site_of(v) != site_of(leader); steps++) {
    if (!step(v)) return false;
  }
  return site_of(v) == site_of(leader);
}

bool catch_spinning(void) {
  bool spins = true;

  FOR_VARIANTS(v) {
    if (v->state != RUNNING || v->entered || look_at_report(v->pid)) return false;
  }
  FOR_VARIANTS(v) {
    if (!spins) break;
    trace(v, PTRACE_INTERRUPT, 0, 0);
    if (stops_with(v, PTRACE_EVENT_STOP, 0)) v->state = PROBED;
    spins = v->state == PROBED && comes_full_circle(v) && reaches_leader(v);
  }
  FOR_VARIANTS(v) {
    if (!spins && v->state == PROBED) carry_on(v, 0);
  }
  return spins;
}
