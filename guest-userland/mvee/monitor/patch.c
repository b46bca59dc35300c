// SPDX-License-Identifier: MIT
// A site becomes a jump to a pad, and the pad jumps to the site's trampoline.
//
// A jump takes five bytes, and most accesses have fewer. No other instruction is moved, for
// anything might jump to it. Instead the bytes that follow the site serve as the rest of the jump's
// distance, and the pad is put wherever that points: the monitor owns the layout, and most of it is
// empty.
#include "patch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "agents.h"
#include "profile.h"
#include "tracing.h"

// A patch costs about as much as this many traps.
#define HOT 8
#define SHORT_JUMP_BYTES 5
#define MAX_TRAMPOLINE 192
#define CANDIDATES 256

static struct patch {
  // Offsets in the zone. `pad` is 0 while the site has its own instruction.
  uint64_t site, trampoline, pad;
  size_t length;
  uint8_t original[ZYDIS_MAX_INSTRUCTION_LENGTH];
  bool is_call, is_withdrawn;
} patches[(CELL_AT - TRAMPOLINES_AT) / MAX_TRAMPOLINE];
static size_t patch_count;

// The pages that were mapped for pads.
static uint64_t *pad_pages;
static size_t pad_page_count;

#define FOR_PATCHES(p) for (struct patch *p = patches; p < patches + patch_count; p++)

bool wants_patch(uint64_t site) {
  return options.patch && options.handling != BY_FAULT && has_agent() && traps_at(site) == HOT;
}

bool is_patched(uint64_t site) {
  FOR_PATCHES(p) {
    if (p->site == site) return true;
  }
  return false;
}

void forget_patches(uint64_t start, uint64_t bytes) {
  FOR_PATCHES(p) {
    if (p->site - start < bytes) p->site = p->pad = 0;
  }
  for (size_t i = pad_page_count; i--;) {
    if (pad_pages[i] - start < bytes) pad_pages[i] = pad_pages[--pad_page_count];
  }
  if (bytes == ZONE_BYTES) patch_count = 0;
}

struct code {
  uint64_t address;
  size_t length;
  uint8_t bytes[MAX_TRAMPOLINE];
};

static void emit(struct code *c, const void *bytes, size_t length) {
  memcpy(c->bytes + c->length, bytes, length);
  c->length += length;
}

#define EMIT(c, literal) emit(c, literal, sizeof literal - 1)
#define BELOW_RED_ZONE "\x48\x8d\x64\x24\x80"              // lea -128(%rsp), %rsp
#define ABOVE_RED_ZONE "\x48\x8d\xa4\x24\x80\x00\x00\x00"  // lea 128(%rsp), %rsp

// The distance that ends an instruction, but for `tail` more bytes.
static void emit_distance(struct code *c, uint64_t target, size_t tail) {
  emit(c, &(int32_t){target - (c->address + c->length + 4 + tail)}, 4);
}

static bool emit_lea_to_rax(struct code *c, const struct instruction *in) {
  const ZydisDecodedOperandMem *m = &in->operands[in->memory_operand].mem;
  const ZydisEncoderRequest lea = {
      .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
      .mnemonic = ZYDIS_MNEMONIC_LEA,
      .operand_count = 2,
      .operands = {{.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = ZYDIS_REGISTER_RAX},
                   {.type = ZYDIS_OPERAND_TYPE_MEMORY,
                    .mem = {m->base, m->index, m->scale, m->disp.value, 8}}}};
  ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;

  if (m->base == ZYDIS_REGISTER_RSP || m->base == ZYDIS_REGISTER_RIP) return false;
  if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&lea, c->bytes + c->length, &length))) return false;
  c->length += length;
  return true;
}

static void emit_call(struct code *c, uint64_t entry) {
  EMIT(c, "\xff\x15");  // call *entry(%rip)
  emit_distance(c, entry, 0);
}

static bool write_trampoline(struct variant *v, const struct patch *p,
                             const struct instruction *in) {
  const uint64_t cell = v->base + CELL_AT, back = v->base + p->site + p->length;
  struct code code = {.address = v->base + p->trampoline}, *c = &code;

  EMIT(c, BELOW_RED_ZONE "\x9c\x50");  // pushfq; push %rax
  if (!emit_lea_to_rax(c, in)) return false;
  EMIT(c, "\x48\x89\x05");  // mov %rax, address(%rip)
  emit_distance(c, cell + offsetof(struct cell, address), 0);
  // shr $TAG_SHIFT, %rax; cmp $SHARED_TAG, %eax; pop %rax; je shared
  emit(c, (uint8_t[]){0x48, 0xc1, 0xe8, TAG_SHIFT, 0x83, 0xf8, SHARED_TAG, 0x58, 0x74, 0}, 10);
  const size_t private = c->length;

  EMIT(c, "\x9d" ABOVE_RED_ZONE);  // popfq
  emit(c, p->original, p->length);
  c->length += jump_to(c->bytes + c->length, back);
  c->bytes[private - 1] = c->length - private;

  EMIT(c, "\x9d\xc7\x05");  // popfq; movl $HOW, how(%rip)
  emit_distance(c, cell + offsetof(struct cell, how), 4);
  emit(c, &(uint32_t){HOW(in->action, in->bytes) | WITH_EFFECT(in->effect)}, 4);
  emit_call(c, cell + offsetof(struct cell, open));
  EMIT(c, ABOVE_RED_ZONE);
  c->length += redirect(in, c->bytes + c->length, c->address + c->length, cell);
  if (in->action != READ) {
    EMIT(c, BELOW_RED_ZONE);
    emit_call(c, cell + offsetof(struct cell, close));
    EMIT(c, ABOVE_RED_ZONE);
  }
  c->length += jump_to(c->bytes + c->length, back);
  poke_code(v, c->address, c->bytes, c->length);
  return true;
}

static bool claim_page(uint64_t page) {
  for (size_t i = 0; i < pad_page_count; i++) {
    if (pad_pages[i] == page) return true;
  }
  FOR_VARIANTS(v) {
    const long result = call_in(v, SYS_mmap, v->base + page, PAGE, PROT_READ | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);

    if (v == leader && is_error(result)) return false;
    succeeded(result, SYS_mmap);
  }
  if (!(pad_pages = reallocarray(pad_pages, pad_page_count + 1, 8))) broken("out of memory");
  pad_pages[pad_page_count++] = page;
  return true;
}

static bool is_free(uint64_t pad) {
  FOR_PATCHES(p) {
    if (p->pad && p->pad - pad + JUMP_BYTES < 2 * JUMP_BYTES) return false;
  }
  return pad % PAGE <= PAGE - JUMP_BYTES;
}

// Tries distances whose low bytes, those within the site, are spread over their range.
static bool choose_pad(struct patch *p, int32_t *distance) {
  const uint32_t own = p->length >= SHORT_JUMP_BYTES ? ~0u : (1u << 8 * (p->length - 1)) - 1;
  uint32_t following = 0;
  uint64_t taken_page = 0;

  peek(leader, leader->base + p->site + 1, &following, sizeof following);
  for (uint32_t i = 0; i < CANDIDATES; i++) {
    *distance = (following & ~own) | ((0xc0000000 + i * 0x010f1f11) & own);
    const uint64_t pad = p->site + SHORT_JUMP_BYTES + *distance, page = pad & -PAGE;

    if (page == taken_page || !is_free(pad)) continue;
    if (claim_page(page)) return p->pad = pad, true;
    taken_page = page;
  }
  return false;
}

// Changes the site's bytes, and so the distance of any jump just before it, which is chosen anew.
static void connect(struct patch *p) {
  uint8_t site[ZYDIS_MAX_INSTRUCTION_LENGTH], jump[JUMP_BYTES];
  int32_t distance;

  totals.patched -= !!p->pad && totals.patched;
  p->pad = 0;
  memcpy(site, p->original, sizeof site);
  if (!p->is_withdrawn && choose_pad(p, &distance)) {
    site[0] = 0xe9;
    memcpy(site + 1, &distance, 4);
    totals.patched++;
  }
  FOR_VARIANTS(v) {
    if (p->pad) poke_code(v, v->base + p->pad, jump, jump_to(jump, v->base + p->trampoline));
    poke_code(v, v->base + p->site, site, p->length);
  }
  // The nearest first, since a farther one may depend on it too.
  for (uint64_t back = 1; back < SHORT_JUMP_BYTES; back++) {
    FOR_PATCHES(before) {
      if (before->site == p->site - back) connect(before);
    }
  }
}

// No jump reaches the trampolines from a program that was not moved.
bool is_patchable(uint64_t site) {
  return patch_count < COUNT(patches) && site >= OWN_END && site < ZONE_BYTES && !is_patched(site);
}

static struct patch *prepare(uint64_t site, const void *code, size_t length) {
  struct patch *p = &patches[patch_count];

  *p = (struct patch){
      .site = site, .trampoline = TRAMPOLINES_AT + patch_count * MAX_TRAMPOLINE, .length = length};
  memcpy(p->original, code, length);
  return p;
}

void patch(uint64_t site) {
  struct instruction in;

  if (!is_patchable(site)) return;
  if (!decode(leader, leader->base + site, &in) || !classify(&in) || in.form != PLAIN) return;
  if (only_counts(leader, leader->base + site, &in)) in.effect = COUNTS;
  struct patch *p = prepare(site, in.code, in.decoded.length);

  FOR_VARIANTS(v) {
    if (!write_trampoline(v, p, &in)) return;
  }
  patch_count++;
  connect(p);
}

void patch_call(uint64_t site) {
  struct patch *p = prepare(site, "\x0f\x05", SYSCALL_BYTES);

  p->is_call = true;
  FOR_VARIANTS(v) {
    struct code code = {.address = v->base + p->trampoline}, *c = &code;

    EMIT(c, BELOW_RED_ZONE);
    emit_call(c, v->base + CELL_AT + offsetof(struct cell, relay));
    EMIT(c, ABOVE_RED_ZONE "\xe3\x02\x0f\x05");  // jrcxz 1f; syscall; 1:
    c->length += jump_to(c->bytes + c->length, v->base + site + SYSCALL_BYTES);
    poke_code(v, c->address, c->bytes, c->length);
  }
  patch_count++;
  connect(p);
}

void unpatch_calls(void) {
  FOR_PATCHES(p) {
    if (!p->is_call || !p->pad) continue;
    p->is_withdrawn = true;
    connect(p);
  }
}
