// SPDX-License-Identifier: MIT
// An instruction that touches shared memory. The monitor has no model of what each one computes:
// it runs the instruction itself, with a variant's registers and on a copy of the operand.
#ifndef MVEE_INSTRUCTION_H
#define MVEE_INSTRUCTION_H

#include <Zydis/Zydis.h>

#include "monitor.h"

// Carry, parity, adjust, zero, sign and overflow.
#define STATUS_FLAGS 0x8d5ul

enum form {
  PLAIN,   // one operand in memory, and nothing else special
  MASKED,  // a vector move that may leave some of its bytes alone
  BIT,     // bt and its kin with a register, which moves the address
  PUSH,
  POP,
  CALL,
  JUMP,
  STRING_FORM,
};

struct instruction {
  uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  // The rest is set by classify().
  enum form form;
  int memory_operand;
  enum action action;
  enum effect effect;
  unsigned bytes;
  // Whether it uses any register but the general ones.
  bool vector;
};

// Returns false if there is no valid instruction.
bool decode(struct variant *v, uint64_t address, struct instruction *in);
// Returns false if it cannot be replicated.
bool classify(struct instruction *in);
// Whether the classified instruction at `address` has the effect COUNTS, as far as can be seen.
bool only_counts(struct variant *v, uint64_t address, const struct instruction *in);
const char *mnemonic(const struct instruction *in);

// `bias` is what a BIT form adds to the address that it names.
uint64_t operand_address(const struct instruction *in, const struct user_regs_struct *regs,
                         int64_t *bias);

// Writes the instruction for the address `at`, with its operand at `operand`. Returns its length.
size_t redirect(const struct instruction *in, uint8_t *code, uint64_t at, uint64_t operand);

// The same for a jump that reaches any address and changes no register.
#define JUMP_BYTES 14
size_t jump_to(uint8_t *code, uint64_t target);

// A variant's registers, as an instruction changes them.
struct machine {
  struct user_regs_struct regs;
  size_t vector_bytes;
  // As XSAVE writes them. AMX needs the most.
  __attribute__((aligned(64))) uint8_t vectors[12 << 10];
};

void load_machine(struct machine *m, struct variant *v, const struct instruction *in);
// Leaves the general registers in the variant's `regs`.
void store_machine(struct machine *m, struct variant *v, const struct instruction *in);
// Runs it on `operand`, and steps over it. Returns false if the variant's stack is unusable.
bool execute(const struct instruction *in, struct variant *v, struct machine *m, uint8_t *operand);

#endif
