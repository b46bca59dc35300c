// SPDX-License-Identifier: MIT
// Runs each instruction on private memory, where the processor does it, and on shared memory, where
// the monitor does, from the same random state. The kernel fills and reads back the shared side.
#include "expect.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define BYTES 8192
#define STATUS 0x8d5

struct state {
  uint64_t rax, rcx, rdx, rsi, rdi, r9, flags;
  uint8_t vectors[2][64];
};

enum {
  // rsi, rdi or both point into the memory under test. Otherwise they point to other private
  // memory.
  SOURCE = 1,
  TARGET = 2,
  STRING = 4,
  // The operand often equals rax, or rdx:rax.
  MATCH = 8,
  AVX2 = 16,
  AVX512 = 32,
};

// clang-format off
#define WIDTHS(X, op, f) X(op "b %%cl, (%%rbx)", f) X(op "b %%ch, 1(%%rbx)", f) \
  X(op "w %%cx, 3(%%rbx)", f) X(op "l %%r9d, (%%rbx)", f) X(op "q %%rcx, (%%rbx)", f)
#define ARITHMETIC(X, op) WIDTHS(X, op, 0) X(op " 200(%%rbx), %%r9", 0) X(op " -7(%%rbx), %%ax", 0) \
  X(op "l $-3, 4(%%rbx)", 0) X(op "q $0x12345678, 8(%%rbx)", 0)
#define UNARY(X, op) X(op "b (%%rbx)", 0) X(op "w (%%rbx)", 0) X(op "l (%%rbx)", 0) X(op "q (%%rbx)", 0)
#define BITS(X, op) X(op "l $37, (%%rbx)", 0) X("movsbq %%cl, %%rcx; " op " %%rcx, (%%rbx)", 0) \
  X("movsbl %%cl, %%ecx; " op " %%cx, (%%rbx)", 0)
#define MOVES(X, op, r, f) X(op " (%%rbx), %%" r, f) X(op " %%" r ", 64(%%rbx)", f)
#define SIZES(X, op, f) X(op "b", STRING | f) X(op "w", STRING | f) X(op "l", STRING | f) X(op "q", STRING | f)
#define TWO_SIDED(X, op) SIZES(X, op, SOURCE) SIZES(X, op, TARGET) SIZES(X, op, SOURCE | TARGET)
#define CASES(X) \
  ARITHMETIC(X, "mov") ARITHMETIC(X, "add") ARITHMETIC(X, "adc") ARITHMETIC(X, "sub") \
  ARITHMETIC(X, "sbb") ARITHMETIC(X, "and") ARITHMETIC(X, "or") ARITHMETIC(X, "xor") \
  ARITHMETIC(X, "cmp") ARITHMETIC(X, "test") WIDTHS(X, "lock add", 0) WIDTHS(X, "lock xor", 0) \
  WIDTHS(X, "xchg", 0) WIDTHS(X, "lock xadd", 0) WIDTHS(X, "lock cmpxchg", MATCH) \
  X("mov %%rbx, %%rdi; mov %%r9, %%rbx; lock cmpxchg16b (%%rdi); mov %%rdi, %%rbx; mov $0, %%edi", MATCH) \
  UNARY(X, "lock inc") UNARY(X, "dec") UNARY(X, "neg") UNARY(X, "lock not") UNARY(X, "mul") \
  UNARY(X, "imul") UNARY(X, "shl") UNARY(X, "rcr") X("sarq %%cl, (%%rbx)", 0) \
  X("orl $1, (%%rbx); mov $0, %%edx; divl (%%rbx)", 0) X("imul $77, (%%rbx), %%rdx", 0) \
  X("shld $5, %%rax, (%%rbx)", 0) X("popcnt (%%rbx), %%rax", 0) X("bsr (%%rbx), %%ecx", 0) \
  X("movzbl (%%rbx), %%eax", 0) X("movswq (%%rbx), %%r9", 0) X("movslq (%%rbx), %%rdx", 0) \
  X("cmovl (%%rbx), %%eax", 0) X("setbe (%%rbx)", 0) X("crc32q (%%rbx), %%rax", 0) \
  X("movnti %%rax, (%%rbx)", 0) X("movzbl %%cl, %%ecx; mov 5(%%rbx,%%rcx,4), %%rcx", 0) \
  X("pushq (%%rbx); pop %%rax", 0) X("push %%rcx; popq (%%rbx)", 0) \
  X("mov %%rsp, (%%rbx); sub %%rsp, (%%rbx)", 0) \
  X("lea 1f(%%rip), %%rax; mov %%rax, (%%rbx); jmp *(%%rbx); ud2; 1: sub %%rax, (%%rbx); mov $0, %%eax", 0) \
  X("lea 1f(%%rip), %%rax; mov %%rax, (%%rbx); call *(%%rbx); jmp 2f; 1: sub %%rax, (%%rbx); ret; 2: mov $0, %%eax", 0) \
  BITS(X, "bt") BITS(X, "lock bts") BITS(X, "lock btr") BITS(X, "btc") \
  MOVES(X, "movaps", "xmm0", 0) MOVES(X, "movdqu", "xmm1", 0) MOVES(X, "movq", "xmm0", 0) \
  MOVES(X, "movd", "xmm1", 0) MOVES(X, "movss", "xmm0", 0) MOVES(X, "movhps", "xmm0", 0) \
  X("movups 4090-2048(%%rbx), %%xmm0", 0) X("movntdq %%xmm0, (%%rbx)", 0) \
  X("pcmpeqb (%%rbx), %%xmm0", 0) X("pminub (%%rbx), %%xmm1", 0) X("addsd (%%rbx), %%xmm0", 0) \
  X("ucomisd (%%rbx), %%xmm1", 0) X("pextrw $3, %%xmm0, (%%rbx)", 0) \
  X("pcmpistri $0x1a, (%%rbx), %%xmm0", 0) X("fildl (%%rbx); fstpt 16(%%rbx)", 0) \
  X("movq (%%rbx), %%mm0; movq %%mm0, 8(%%rbx); emms", 0) \
  MOVES(X, "vmovdqu", "ymm0", AVX2) X("vpaddb (%%rbx), %%ymm0, %%ymm1", AVX2) \
  X("vpbroadcastb (%%rbx), %%ymm1", AVX2) X("vpmaskmovd %%ymm0, %%ymm1, (%%rbx)", AVX2) \
  X("vpmaskmovd (%%rbx), %%ymm1, %%ymm0", AVX2) MOVES(X, "vmovdqu64", "zmm1", AVX512) \
  X("kmovq %%rax, %%k1; vmovdqu8 %%zmm0, 64(%%rbx)%{%%k1%}", AVX512) \
  X("kmovq %%rax, %%k1; vmovdqu8 (%%rbx), %%zmm0%{%%k1%}", AVX512) \
  X("vpcmpltub 64(%%rbx), %%zmm0, %%k1; kmovq %%k1, %%rax", AVX512) \
  TWO_SIDED(X, "movs") TWO_SIDED(X, "rep movs") TWO_SIDED(X, "std; rep movs") \
  TWO_SIDED(X, "repe cmps") SIZES(X, "repne cmps", SOURCE) SIZES(X, "rep stos", TARGET) \
  SIZES(X, "std; stos", TARGET) SIZES(X, "lods", SOURCE) SIZES(X, "repne scas", TARGET)

#define VECTORS(move, r, flags, level) \
  if (((flags) & (AVX2 | AVX512)) == level) move(r)
#define LOAD(r) __asm__ volatile(r##_MOVE " (%0), %%" #r "0; " r##_MOVE " 64(%0), %%" #r "1" : : "r"(s->vectors) : "memory");
#define STORE(r) __asm__ volatile(r##_MOVE " %%" #r "0, (%0); " r##_MOVE " %%" #r "1, 64(%0)" : : "r"(s->vectors) : "memory");
#define xmm_MOVE "movups"
#define ymm_MOVE "vmovups"
#define zmm_MOVE "vmovups"
#define ALL_VECTORS(move, f) VECTORS(move, xmm, f, 0) VECTORS(move, ymm, f, AVX2) VECTORS(move, zmm, f, AVX512)
#define RUN(text, f) \
  if (!wanted--) { \
    register uint64_t r9 __asm__("r9") = s->r9; \
    ALL_VECTORS(LOAD, f) \
    __asm__ volatile("lea -128(%%rsp), %%rsp; push %[flags]; popfq; " text \
                     "; pushfq; pop %[flags]; cld; lea 128(%%rsp), %%rsp" \
                     : "+a"(s->rax), "+c"(s->rcx), "+d"(s->rdx), "+S"(s->rsi), "+D"(s->rdi), \
                       "+r"(r9), [flags] "+r"(s->flags) : "b"(at) : "memory", "cc"); \
    s->r9 = r9; \
    ALL_VECTORS(STORE, f) \
    return; \
  }
#define DESCRIBE(text, flags) {text, flags},

static const struct { const char *text; int flags; } cases[] = {CASES(DESCRIBE)};

// The compiler keeps out of the vector registers.
__attribute__((noinline, target("general-regs-only")))
static void run(size_t wanted, struct state *s, uint8_t *at) { CASES(RUN) }
// clang-format on

static uint64_t seed;

// Edge values are common, for the flags' sake.
static uint64_t random_word(void) {
  seed ^= seed << 13, seed ^= seed >> 7, seed ^= seed << 17;
  switch (seed % 8) {
    case 0: return 0;
    case 1: return -1;
    case 2: return (1ul << (8 << (seed >> 8) % 4) - 1) - (seed >> 16) % 2;
    default: return seed * 0x9e3779b97f4a7c15;
  }
}

static void randomise(void *to, size_t bytes) {
  for (size_t i = 0; i < bytes / 8; i++) memcpy(to + 8 * i, &(uint64_t){random_word()}, 8);
}

static __attribute__((aligned(4096))) uint8_t before[BYTES], private[BYTES], after[BYTES],
    others[2][BYTES];

static struct state outcome(size_t i, struct state s, uint8_t *memory, uint8_t *other) {
  const int flags = cases[i].flags;
  const uint64_t source = !(flags & STRING) ? 0 : (uint64_t)(flags & SOURCE ? memory : other);
  const uint64_t target = !(flags & STRING) ? 0 : (uint64_t)(flags & TARGET ? memory : other);

  memcpy(other, before, BYTES);
  s.rsi += source, s.rdi += target;
  run(i, &s, memory + 2048);
  s.rsi -= source, s.rdi -= target;
  return s;
}

int main(int argc, char **argv) {
  const int file = memfd_create("operands", 0), rounds = atoi(argv[1]);
  int ran = 0, wrong = 0;

  EXPECT(ftruncate(file, BYTES) == 0);
  uint8_t *shared = share(file, BYTES);

  seed = 0x2545f4914f6cdd1d * atoi(argv[2]);
  for (size_t i = 0; i < COUNT(cases); i++) {
    const int flags = cases[i].flags;

    if (flags & AVX2 && !__builtin_cpu_supports("avx2")) continue;
    if (flags & AVX512 && !__builtin_cpu_supports("avx512bw")) continue;
    ran++;
    for (int round = 0; round < rounds; round++) {
      struct state s;

      randomise(&s, sizeof s), randomise(before, BYTES);
      s.flags &= STATUS;
      if (flags & MATCH && round % 2) memcpy(before + 2048, (uint64_t[]){s.rax, s.rdx}, 16);
      if (flags & STRING) {
        s.rcx %= 41, s.rsi = 4000 + s.rsi % 97, s.rdi = round % 3 ? 4000 + s.rdi % 97 : s.rsi;
      }
      memcpy(private, before, BYTES);
      EXPECT(pwrite(file, before, BYTES, 0) == BYTES);
      const struct state native = outcome(i, s, private, others[0]);
      const struct state handled = outcome(i, s, shared, others[1]);

      EXPECT(pread(file, after, BYTES, 0) == BYTES);
      if (memcmp(&native, &handled, sizeof s) || memcmp(private, after, BYTES) ||
          memcmp(others[0], others[1], BYTES)) {
        printf("%s differs in round %d\n", cases[i].text, round);
        wrong++;
        break;
      }
    }
  }
  printf("%d of %d forms agree\n", ran - wrong, ran);
  return !!wrong;
}
