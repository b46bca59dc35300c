// SPDX-License-Identifier: MIT
// What is stopped only when it runs. Each case has a twin that differs by one value.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pinfold/bound.h>
#include <pinfold/shreds.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "expect.h"

extern const char __start_shred_text[];
static char ordinary[32];

static void harmless(void) {}
static void thief(void) { _exit(7); }

static void corrupt_function_pointer(bool bad) {
  static void (*hook)(void);
  hook = harmless;
  if (bad) *(void **)opaque(&hook) = opaque(thief);
  shred_enter(1);
  hook();
  shred_exit();
}

static void corrupt_label(bool bad) {
  shred_enter(1);
  void *labels[] = {&&first, &&second};
  if (bad) *(void **)opaque(labels) = opaque(thief);
  goto **(void **)opaque(labels);
first:
  ordinary[0]++;
second:
  shred_exit();
}

// On both guests, the saved frame pointer is followed by the return address.
__attribute__((noinline)) static void overwrite(int word, void *value) {
  if (value) ((void *volatile *)__builtin_frame_address(0))[word] = value;
}

__attribute__((noinline)) static void *after_a_call(void) { return __builtin_return_address(0); }

static void return_to_ordinary_code(bool bad) {
  shred_enter(1);
  overwrite(1, bad ? opaque(thief) : NULL);
  shred_exit();
}

static void return_to_another_call(bool bad) {
  shred_enter(1);
  void *elsewhere = after_a_call();
  overwrite(1, bad ? elsewhere : NULL);
  shred_exit();
}

__attribute__((noinline)) static void overwrite_own(void *value) {
  void *volatile *record = __builtin_frame_address(0);
  if (value) record[1] = value;
  overwrite(0, opaque(NULL));
}

// overwrite() is a leaf, whose check is of another kind.
static void return_from_a_caller(bool bad) {
  shred_enter(1);
  void *elsewhere = after_a_call();
  overwrite_own(bad ? elsewhere : NULL);
  shred_exit();
}

static void return_from_a_caller_to_ordinary_code(bool bad) {
  shred_enter(1);
  overwrite_own(bad ? opaque(thief) : NULL);
  shred_exit();
}

// On ARM, a leaf like this has no frame pointer.
__attribute__((noinline)) static void overrun(void *value, int words) {
  void *buffer[2], *volatile *to = buffer;
  __asm__("" : "+r"(to));
  for (int i = 0; i < words; i++) to[i] = value;
}

static void return_after_an_overrun(bool bad) {
  shred_enter(1);
  void *room[32];
  opaque(room);
  overrun(opaque(thief), bad ? 12 : 2);
  shred_exit();
}

// It makes a call on one path only, and so has both kinds of check.
__attribute__((noinline)) static void overwrite_on_a_path(void *value, bool calls) {
  void *volatile *record = __builtin_frame_address(0);
  if (value) record[1] = value;
  if (calls) overwrite(0, opaque(NULL));
}

static void return_without_a_call(bool bad) {
  shred_enter(1);
  overwrite_on_a_path(bad ? opaque(thief) : NULL, false);
  shred_exit();
}

static void return_after_a_call(bool bad) {
  shred_enter(1);
  overwrite_on_a_path(bad ? opaque(thief) : NULL, true);
  shred_exit();
}

__attribute__((noinline)) static void lose_frame(void *forged) { overwrite(0, forged); }

static void return_by_a_forged_frame(bool bad) {
  static void *forged[32];
  forged[17] = opaque(thief);
  shred_enter(1);
  lose_frame(bad ? &forged[16] : NULL);
  shred_exit();
}

static void copy_block(bool bad) {
  shred_enter(1);
  char *key = spool_alloc(32);
  memcpy(opaque(bad ? ordinary : spool_alloc(32)), key, 32);
  shred_exit();
}

static void copy_from_a_later_slot(bool bad) {
  shred_enter(1);
  char *large = spool_alloc(3 * SHREDS_BOUND_SLOT_BYTES);
  memcpy(ordinary, opaque(bad ? large + 2 * SHREDS_BOUND_SLOT_BYTES : "not in the pool"), 8);
  shred_exit();
}

__attribute__((noinline)) static char fetch(const char *from) { return *from; }
__attribute__((noinline)) static void put(char *to, int byte) { *to = byte; }

static void copy_through_registers(bool bad) {
  shred_enter(1);
  char own[] = "no secret";
  put(ordinary, fetch(opaque(bad ? spool_alloc(1) : own)));
  shred_exit();
}

static void copy_through_the_stack(bool bad) {
  shred_enter(1);
  char own[8];
  memcpy(own, opaque(bad ? spool_alloc(8) : ordinary), 8);
  memcpy(ordinary, own, 8);
  shred_exit();
}

static void copy_input(bool bad) {
  shred_enter(1);
  char own[8] = "", other[8];
  read(-1, opaque(bad ? own : other), 8);
  memcpy(ordinary, own, 8);
  shred_exit();
}

static void copy_by_format(bool bad) {
  shred_enter(1);
  char *key = spool_alloc(8);
  *key = 'k';
  snprintf(ordinary, sizeof ordinary, opaque(bad ? "%s" : "%p"), key);
  shred_exit();
}

static int dig(int depth) {
  volatile char room[400] = {0};
  return depth ? dig(depth - 1) + room[depth % 400] : 0;
}

static void overflow_the_stack(bool bad) {
  shred_enter(1);
  dig(bad ? SHREDS_STACK_BYTES / 400 : 100);
  shred_exit();
}

// The program has a shred of this pool, but not here.
static void enter_from_an_unbound_site(void) {
  EXPECT(prctl(SHREDS_PRCTL_BOUND, SHREDS_BOUND_ENTER, 1, 0, 0) == -1 && errno == EACCES);
  EXPECT(!shred_enter(1));
  shred_exit();
}

// The shred's loads would be byte-swapped. A gate's symbol has the name of its function.
static void enter_big_endian(void) {
#ifdef __arm__
  register long result __asm__("r0");
  __asm__ volatile(
      "mov r2, #0; setend be; bl enter_from_an_unbound_site.region.inside.gate; setend le"
      : "=r"(result)
      :
      : "r1", "r2", "r12", "lr", "cc", "memory");
  EXPECT(result == -EACCES);
#endif
}

// In plain.c, which another compiler built.
int enter_plainly(int pool);

static void change_the_code(void) {
  void *page = __builtin_align_down((void *)__start_shred_text, 4096);
  int memory = open("/proc/self/mem", O_RDWR);
  char byte;

  EXPECT(mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == -1 && errno == EACCES);
  EXPECT(mprotect(page, 4096, PROT_NONE) == -1 && errno == EPERM);
  EXPECT(munmap(page, 4096) == -1 && errno == EPERM);
  EXPECT(mmap(page, 4096, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
  EXPECT(pread64(memory, &byte, 1, (uintptr_t)page) == 1);
  EXPECT(pwrite64(memory, &byte, 1, (uintptr_t)page) == -1 && errno == EIO);
  EXPECT(pwrite64(memory, &byte, 1, (uintptr_t)ordinary) == 1);
}

static void change_the_code_first(bool bad) {
  char *code = opaque(__start_shred_text), *page = __builtin_align_down(code, 4096);
  EXPECT(!mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC));
  if (bad) *(volatile char *)code = *code;
  EXPECT(!mprotect(page, 4096, PROT_READ | PROT_EXEC));
  shred_enter(1);
  shred_exit();
}

// A sandbox can forbid shreds, but a filter that comes later cannot forge the driver's answers.
static void filter_first(bool bad) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_prctl, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  if (!bad) copy_block(false);
  EXPECT(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
  copy_block(false);
}

// A memfd stays writable while it runs. The copy only enters a shred.
static void run_a_copy(bool bad) {
  const int own = open("/proc/self/exe", O_RDONLY);
  const int copy = bad ? memfd_create("copy", 0) : creat("/tmp/copy", 0755);

  while (sendfile(copy, own, NULL, 1 << 20) > 0) continue;
  const int program = bad ? copy : open("/tmp/copy", O_RDONLY);
  EXPECT(bad || !close(copy));
  EXPECT(!fexecve(program, (char *[]){"copy", NULL}, environ));
}

// Only ARM can run a pool's memory at all.
static void run_the_pool(bool bad) {
  EXPECT(personality(READ_IMPLIES_EXEC) != -1);
  shred_enter(1);
  uint32_t *code = spool_alloc(sizeof *code);
#ifdef __arm__
  *code = 0xe12fff1e;  // bx lr
  if (bad) __asm__ volatile("blx %0" : : "r"(code) : "lr", "memory");
#else
  *code = 0xc3;  // ret
  if (bad) __asm__ volatile("call *%0" : : "r"(code) : "memory");
#endif
  shred_exit();
}

// With an argument, the kernel has seccomp.
int main(int argc, char **argv) {
  if (!strcmp(argv[0], "copy")) return copy_block(false), 0;
  EXPECT_STOP(run_a_copy, SIGABRT, "cannot enter the shred");
  EXPECT_STOP(run_the_pool, SIGSEGV, "");
  if (argc > 1) EXPECT_STOP(filter_first, SIGABRT, "enter the shred: Operation not permitted");
  EXPECT_STOP(change_the_code_first, SIGABRT, "cannot enter the shred: Exec format error");
  EXPECT_STOP(corrupt_function_pointer, SIGILL, "a call through a pointer to code outside");
  EXPECT_STOP(corrupt_label, SIGILL, "a jump through a pointer");
  EXPECT_STOP(return_to_ordinary_code, SIGILL, "follows no call");
  EXPECT_STOP(return_to_another_call, SIGILL, "follows no call");
  EXPECT_STOP(return_from_a_caller, SIGILL, "follows no call");
  EXPECT_STOP(return_from_a_caller_to_ordinary_code, SIGILL, "follows no call");
  EXPECT_STOP(return_without_a_call, SIGILL, "follows no call");
  EXPECT_STOP(return_after_a_call, SIGILL, "follows no call");
#ifdef __OPTIMIZE__
  EXPECT_STOP(return_after_an_overrun, SIGILL, "follows no call");
#endif
  EXPECT_STOP(return_by_a_forged_frame, SIGILL, "follows no call");
  EXPECT_STOP(overflow_the_stack, SIGILL, "too deep for the secure stack");
  EXPECT_STOP(copy_block, SIGILL, "attacks.c:");
  EXPECT_STOP(copy_from_a_later_slot, SIGILL, "pool data is copied");
  EXPECT_STOP(copy_through_registers, SIGILL, "pool data is copied");
  EXPECT_STOP(copy_through_the_stack, SIGILL, "pool data is copied");
  EXPECT_STOP(copy_input, SIGILL, "pool data is copied");
  EXPECT_STOP(copy_by_format, SIGILL, "pool data is copied");
  EXPECT(enter_plainly(1) == -EACCES);
  enter_from_an_unbound_site();
  enter_big_endian();
  change_the_code();
  puts("done");
}
