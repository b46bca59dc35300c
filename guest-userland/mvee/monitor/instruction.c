// SPDX-License-Identifier: MIT
#include "instruction.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "tracing.h"

#define RIP_RELATIVE 0x05
#define MODRM_REGISTER 0x38
// How many instructions are searched for the next use of the flags.
#define LOOK_AHEAD 32

bool decode(struct variant *v, uint64_t address, struct instruction *in) {
  const size_t bytes = peek(v, address, in->code, sizeof in->code);
  ZydisDecoder decoder;

  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  return ZYAN_SUCCESS(
      ZydisDecoderDecodeFull(&decoder, in->code, bytes, &in->decoded, in->operands));
}

const char *mnemonic(const struct instruction *in) {
  return ZydisMnemonicGetString(in->decoded.mnemonic);
}

static enum form form_of(const struct instruction *in) {
  const ZydisDecodedInstruction *d = &in->decoded;

  if (d->meta.category == ZYDIS_CATEGORY_STRINGOP) return STRING_FORM;
  if (d->avx.mask.reg > ZYDIS_REGISTER_K0 || strstr(mnemonic(in), "maskmov")) return MASKED;
  switch (d->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH: return PUSH;
    case ZYDIS_MNEMONIC_POP: return POP;
    case ZYDIS_MNEMONIC_CALL: return CALL;
    case ZYDIS_MNEMONIC_JMP: return JUMP;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
      return in->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER ? BIT : PLAIN;
    default: return PLAIN;
  }
}

static enum effect effect_of(const struct instruction *in) {
  switch (in->action == UPDATE ? in->decoded.mnemonic : ZYDIS_MNEMONIC_INVALID) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_XADD: return ADDS;
    case ZYDIS_MNEMONIC_XCHG: return REPLACES;
    default: return ANY_EFFECT;
  }
}

static bool is_general(ZydisRegister r) {
  const ZydisRegisterClass class = ZydisRegisterGetClass(r);

  return (class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64) ||
         class == ZYDIS_REGCLASS_FLAGS || class == ZYDIS_REGCLASS_IP;
}

// These name a line by any one of its bytes, although their operand has the size of a line.
static bool flushes(ZydisMnemonic name) {
  return name == ZYDIS_MNEMONIC_CLFLUSH || name == ZYDIS_MNEMONIC_CLFLUSHOPT ||
         name == ZYDIS_MNEMONIC_CLWB;
}

bool classify(struct instruction *in) {
  const ZydisDecodedInstruction *d = &in->decoded;
  int in_memory = 0;

  in->form = form_of(in);
  in->vector = false;
  if (d->address_width != 64 ||
      d->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS)) {
    return false;
  }
  for (int i = d->operand_count; i--;) {
    const ZydisDecodedOperand *o = &in->operands[i];

    if (o->type == ZYDIS_OPERAND_TYPE_REGISTER) {
      if (ZydisRegisterGetClass(o->reg.value) == ZYDIS_REGCLASS_SEGMENT) return false;
      in->vector |= !is_general(o->reg.value);
    }
    if (o->type == ZYDIS_OPERAND_TYPE_MEMORY) in->memory_operand = i, in_memory++;
  }
  if (!in_memory) return false;
  const ZydisDecodedOperand *o = &in->operands[in->memory_operand];

  in->bytes = flushes(d->mnemonic) ? 1 : o->size / 8;
  in->action = (o->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? READ : 0) |
               (o->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? WRITE : 0);
  in->effect = effect_of(in);
  if (in->form == STRING_FORM) return true;
  if (in->form == MASKED && in->action == UPDATE) in->action = WRITE;
  if (o->mem.type != ZYDIS_MEMOP_TYPE_MEM || o->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM) {
    return false;
  }
  if (in->form >= PUSH) return in->bytes == 8;
  if (in->action == UPDATE && (in->vector || in->bytes > 16)) return false;
  return in_memory == 1 && in->action && in->bytes && in->bytes <= MAX_OPERAND;
}

// Others may leave a flag as it was, as a shift by 0 does.
static bool sets_all_flags(ZydisMnemonic name) {
  return name == ZYDIS_MNEMONIC_ADD || name == ZYDIS_MNEMONIC_SUB || name == ZYDIS_MNEMONIC_CMP ||
         name == ZYDIS_MNEMONIC_AND || name == ZYDIS_MNEMONIC_OR || name == ZYDIS_MNEMONIC_XOR ||
         name == ZYDIS_MNEMONIC_TEST;
}

// Whether the code at `address` is sure to set the status flags before it uses them.
static bool discards_flags(struct variant *v, uint64_t address) {
  struct instruction in;

  for (int i = 0; i < LOOK_AHEAD && decode(v, address, &in); i++) {
    const ZydisDecodedInstruction *d = &in.decoded;

    if (d->cpu_flags->tested & STATUS_FLAGS) return false;
    if (sets_all_flags(d->mnemonic)) return true;
    address += d->length;
    if ((d->mnemonic == ZYDIS_MNEMONIC_JMP || d->mnemonic == ZYDIS_MNEMONIC_CALL) &&
        in.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      address += in.operands[0].imm.value.s;
      continue;
    }
    // Any other branch, and a system call, has the instruction pointer as a hidden operand.
    for (const ZydisDecodedOperand *o = in.operands; o < in.operands + d->operand_count; o++) {
      if (o->type == ZYDIS_OPERAND_TYPE_REGISTER && o->reg.value == ZYDIS_REGISTER_RIP)
        return false;
    }
  }
  return false;
}

bool only_counts(struct variant *v, uint64_t address, const struct instruction *in) {
  const bool has_constant = in->decoded.operand_count_visible == 1 ||
                            in->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

  return in->effect == ADDS && has_constant && discards_flags(v, address + in->decoded.length);
}

// By the number that instructions use.
static unsigned long long *general(const struct user_regs_struct *regs, int number) {
  struct user_regs_struct *r = (struct user_regs_struct *)regs;

  return (unsigned long long *[]){&r->rax, &r->rcx, &r->rdx, &r->rbx, &r->rsp, &r->rbp,
                                  &r->rsi, &r->rdi, &r->r8,  &r->r9,  &r->r10, &r->r11,
                                  &r->r12, &r->r13, &r->r14, &r->r15}[number];
}

static uint64_t value_of(const struct user_regs_struct *regs, ZydisRegister r) {
  return r == ZYDIS_REGISTER_NONE || r == ZYDIS_REGISTER_RIP
             ? 0
             : *general(regs, ZydisRegisterGetId(r));
}

uint64_t operand_address(const struct instruction *in, const struct user_regs_struct *regs,
                         int64_t *bias) {
  const ZydisDecodedOperandMem *m = &in->operands[in->memory_operand].mem;

  *bias = 0;
  if (in->form == BIT) {
    const int unused = 64 - 8 * in->bytes;
    const int64_t bit = (int64_t)(value_of(regs, in->operands[1].reg.value) << unused) >> unused;

    *bias = bit >> 3 & -(int64_t)in->bytes;
  }
  return value_of(regs, m->base) + value_of(regs, m->index) * m->scale + m->disp.value + *bias;
}

// With this form of ModRM, the prefixes' bits for the base and the index are ignored.
size_t redirect(const struct instruction *in, uint8_t *code, uint64_t at, uint64_t operand) {
  const ZydisDecodedInstructionRaw *raw = &in->decoded.raw;
  const size_t head = raw->modrm.offset;
  const size_t skipped = 1 + !!(in->decoded.attributes & ZYDIS_ATTRIB_HAS_SIB) + raw->disp.size / 8;
  const size_t tail = in->decoded.length - head - skipped, length = head + 5 + tail;
  const int32_t distance = operand - (at + length);

  memcpy(code, in->code, head);
  code[head] = (in->code[head] & MODRM_REGISTER) | RIP_RELATIVE;
  memcpy(code + head + 1, &distance, 4);
  memcpy(code + head + 5, in->code + head + skipped, tail);
  return length;
}

void load_machine(struct machine *m, struct variant *v, const struct instruction *in) {
  struct iovec vectors = {m->vectors, sizeof m->vectors};

  m->regs = v->regs;
  if (in->vector) trace(v, PTRACE_GETREGSET, NT_X86_XSTATE, &vectors);
  m->vector_bytes = vectors.iov_len;
}

void store_machine(struct machine *m, struct variant *v, const struct instruction *in) {
  v->regs = m->regs;
  if (in->vector)
    trace(v, PTRACE_SETREGSET, NT_X86_XSTATE, &(struct iovec){m->vectors, m->vector_bytes});
}

// native.S. `state` is the sixteen registers and the flags, and `vectors` may be NULL.
void run_natively(uint64_t state[17], void *vectors, const void *code);
extern const char ran_natively[];

static void run_on_copy(const struct instruction *in, struct machine *m, uint8_t *operand) {
  // The code, and in a page of its own the operand.
  static uint8_t *pages;
  uint8_t code[32];
  uint64_t state[17];
  int64_t bias;

  if (!pages) {
    pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                 -1, 0);
    if (pages == MAP_FAILED) broken("mmap: %m");
  }
  operand_address(in, &m->regs, &bias);
  if (bias != (int32_t)(2 * bias) / 2) refuse("%s of a bit that is over 1 GiB away", mnemonic(in));
  size_t length = redirect(in, code, (uint64_t)pages, (uint64_t)pages + PAGE - bias);

  length += jump_to(code + length, (uint64_t)ran_natively);
  if (memcmp(pages, code, length)) memcpy(pages, code, length);
  memcpy(pages + PAGE, operand, in->bytes);
  for (int i = 0; i < 16; i++) state[i] = *general(&m->regs, i);
  state[16] = m->regs.eflags & STATUS_FLAGS;
  run_natively(state, in->vector ? m->vectors : NULL, pages);
  for (int i = 0; i < 16; i++) *general(&m->regs, i) = state[i];
  m->regs.eflags = (m->regs.eflags & ~STATUS_FLAGS) | (state[16] & STATUS_FLAGS);
  memcpy(operand, pages + PAGE, in->bytes);
}

size_t jump_to(uint8_t *code, uint64_t target) {
  memcpy(code, "\xff\x25\0\0\0\0", 6);
  memcpy(code + 6, &target, 8);
  return JUMP_BYTES;
}

bool execute(const struct instruction *in, struct variant *v, struct machine *m, uint8_t *operand) {
  struct user_regs_struct *r = &m->regs;

  r->rip += in->decoded.length;
  switch (in->form) {
    case PUSH: return poke(v, r->rsp -= 8, operand, 8) == 8;
    case POP: return peek(v, (r->rsp += 8) - 8, operand, 8) == 8;
    case CALL:
      if (poke(v, r->rsp -= 8, &r->rip, 8) != 8) return false;
      // fall through
    case JUMP: memcpy(&r->rip, operand, 8); return true;
    default: run_on_copy(in, m, operand); return true;
  }
}
