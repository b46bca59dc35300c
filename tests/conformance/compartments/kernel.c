// SPDX-License-Identifier: MIT
// What the kernel will not do to a compartment, or for one.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <salus_compartment.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "probes.h"

#define REFUSED(call) ((long)(call) == -1 && errno == EPERM)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define READ_WRITE (PROT_READ | PROT_WRITE)

static struct salus_layout first, second;

static long ppid_in(const struct salus_layout *probe) {
  return ASK(probe, SYSTEM_CALL, NULL, SYS_getppid);
}

static void *ppid_here(void *unused) {
  return (void *)salus_syscall(SYS_getppid, 0, 0, 0, 0, 0, 0);
}

static void inherit_the_mask(void) {
  const struct salus_layout probe = new_probe(SALUS_STRICT);

  CHECK(ppid_here(NULL) == (void *)-EPERM && ppid_in(&probe) == -EPERM && getpid() > 0);
}

// Not 0, which a case that wrongly became this role would pass with.
#define REGAINED 7
ROLE(regained) { return ppid_here(NULL) == (void *)-EPERM ? 1 : REGAINED; }
static void exec_freely(void) {
  exec_as("regained", NULL);
  _exit(1);
}

#ifdef __arm__
// The old ABI's numbers are an illegal instruction, and ARM has calls outside the table.
static void try_other_numbers(void) {
  const long cacheflush = 0xf0002, range[6] = {(long)&first, (long)(&first + 1)};

  if (!fork()) {
    first = new_probe(SALUS_STRICT);
    ASK(&first, DISABLE, NULL, SYS_getppid);
    _exit(ASK(&first, SYSTEM_CALL, NULL, 0x900000 | SYS_getppid) > 0);
  }
  int status;
  CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGILL);
  CHECK(ASK(&first, SYSTEM_CALL, range, cacheflush) == 0);
  CHECK(ASK(&first, DISABLE, NULL, cacheflush) == 0);
  CHECK(ASK(&first, SYSTEM_CALL, range, cacheflush) == -EPERM);
}
#elif defined(__x86_64__)
// Linux ignores the upper half of the number. The other is x32's.
static void try_other_numbers(void) {
  CHECK(ASK(&second, SYSTEM_CALL, NULL, 1L << 32 | SYS_getppid) == getppid());
  CHECK(ASK(&first, SYSTEM_CALL, NULL, 1L << 32 | SYS_getppid) == -EPERM);
  CHECK(ASK(&first, SYSTEM_CALL, NULL, 1L << 30 | SYS_getppid) == -ENOSYS);
}
#endif

CASE(40, disabled_calls,
     "a disabled system call stays so: by another number, in a child, and after a return") {
  struct salus_layout child, earlier;
  const long parent = getppid();
  void *result;

  first = new_probe(0);
  second = new_probe(SALUS_STRICT);
  CHECK(ppid_in(&first) == parent && ASK(&first, LOAD, &earlier, 0, probe_image) > 0);
  CHECK(ASK(&first, DISABLE, NULL, SYS_getppid) == 0 && ppid_in(&first) == -EPERM);
  CHECK(ppid_in(&second) == parent && ppid_in(&earlier) == parent && getppid() == parent);
  CHECK(ASK(&first, SYSTEM_CALL, NULL, SYS_getpid) == getpid());
  try_other_numbers();

  // Nor by a new compartment, by unprotected code that it calls, or by an empty set.
  CHECK(ASK(&first, LOAD, &child, 0, probe_image) > 0 && ppid_in(&child) == -EPERM);
  CHECK(ASK(&first, EXECUTE, ppid_here) == -EPERM);
  static const struct salus_syscalls empty;
  const long none[6] = {PR_SALUS, SALUS_DISABLE, (long)&empty};
  CHECK(ASK(&first, SYSTEM_CALL, none, SYS_prctl) == 0 && ppid_in(&first) == -EPERM);

  // Without prctl it creates nothing, but still returns.
  CHECK(ASK(&first, DISABLE, NULL, SYS_prctl) == 0);
  CHECK(ASK(&first, LOAD, &child, 0, probe_image) == -EPERM);

  // Unprotected code has a mask of its own, which no thread, fork or exec sheds.
  CHECK(status_of(exec_freely) == W_EXITCODE(REGAINED, 0));
  CHECK(salus_syscall_disable(SYS_getppid) == 0 && ppid_in(&second) == parent);
  CHECK(pthread_join(start_thread(ppid_here, 0), &result) == 0 && result == (void *)-EPERM);
  inherit_the_mask();
  CHECK(status_of(inherit_the_mask) == 0);
  exec_as("regained", NULL);
  CHECK(errno == EPERM && salus_syscall_disable(100000) == -EINVAL);
}

CASE(127, compartment_seccomp, "a seccomp filter fakes no call, return or id") {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EXDEV),
  };
  const struct sock_fprog filter = {sizeof code / sizeof *code, code};

  first = new_probe(SALUS_STRICT);
  second = new_probe(SALUS_STRICT);
  CHECK(need(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter), "no seccomp") == 0);
  CHECK(salus_init() == -EXDEV && salus_layout((void *)first.start, NULL) == first.id);
  CHECK(ASK(&first, CALL, &second, 0, ORDER(CALLER)) == first.id);
  CHECK(ASK(&first, CALL, &second, 0, ORDER(NOTE)) == TOKEN);
}

static long create_at(char *start) {
  second = (struct salus_layout){.start = (uintptr_t)start, .shape = probe_image->shape};
  return salus_create(&second, probe_image);
}

static long *shared_id;
static void create_elsewhere(void) { *shared_id = new_probe(0).id; }

static void refuse_bad_shapes(void) {
  const struct salus_shape good = probe_image->shape;
  struct salus_shape bad[] = {good, good, good, good, good, good, good, good};

  bad[0].entries[0] = good.public_bytes;
  bad[1].entries[0] = good.return_entry;
  bad[2].entry_count = SALUS_MAX_ENTRIES + 1;
  bad[3].stack_count = 0;
  bad[4].stack_bytes = -PAGE;
  bad[5].private_bytes = -PAGE;
  bad[6].private_bytes++;
  bad[7].flags = 2;
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    CHECK(salus_create(&(struct salus_layout){.shape = bad[i]}, probe_image) == -EINVAL);
  }
}

CASE(42, creation,
     "no creation over another's, a file's or pinned memory; no destruction from outside") {
  const size_t span = salus_span(&probe_image->shape);
  int file = open("/proc/self/exe", O_RDONLY), ends[2];

  // This leaves a place that suits.
  first = new_probe(SALUS_STRICT);
  char *place = (char *)first.start, *last = place + span - PAGE, *secret = private_of(&first);
  CHECK(salus_destroy(0) == -EPERM && salus_layout(last, NULL) == first.id);
  CHECK(create_at(place) == -EEXIST && create_at(place - SMV_SLOT_BYTES) == -EEXIST);
  CHECK(create_at(place + PAGE) == -EINVAL && create_at((char *)-SMV_SLOT_BYTES) == -EINVAL);
  CHECK(salus_create(&(struct salus_layout){.shape = first.shape}, secret) == -EFAULT);
  refuse_bad_shapes();
  CHECK(ASK(&first, WRITE, secret + 16, 77) == 77 && ASK(&first, DESTROY, NULL, 5) == 5);
  CHECK(salus_layout(place, NULL) == -ENOENT && read_denied(place) && read_denied(secret));

  CHECK(mmap(last, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == last);
  CHECK(create_at(place) == -EACCES && !memcmp(last + 1, "ELF", 3));
  CHECK(mmap(last, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == last);
  CHECK(create_at(place) == -EACCES);

  CHECK(mmap(place, span, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == place && pipe(ends) == 0);
  memset(secret, 0xff, 64);
  CHECK(vmsplice(ends[1], &(struct iovec){secret, 1}, 1, 0) == 1);
  CHECK(create_at(place) == -EBUSY && secret[16] == (char)0xff);
  CHECK(read(ends[0], &(char){0}, 1) == 1);

  // In place, as in the paper. Neither the creator's bytes nor the last owner's are left.
  memcpy(place, probe_image, first.shape.public_bytes);
  CHECK(salus_create(&second, place) > first.id && second.start == first.start);
  CHECK(ASK(&second, READ, secret + 16) == 0 && read_denied(secret) && write_denied(place));
  CHECK(salus_call(&first, ANSWER, NULL, NULL) == -ESRCH);

  // Not while another call is inside.
  CHECK(ASK(&second, CALL, &second, 0, ORDER(DESTROY)) == -EBUSY);
  shared_id = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(status_of(create_elsewhere) == 0 && *shared_id > second.id);
  CHECK(new_probe(0).id > *shared_id);
}

static void find_nothing(void) {
  CHECK(salus_layout((void *)first.start, NULL) == -ENOENT && read_denied((void *)first.start));
  CHECK(read_denied((char *)first.start + salus_private_offset(&first.shape)));
  CHECK(salus_call(&first, ANSWER, NULL, NULL) == -ESRCH);
  second = new_probe(0);
  CHECK(salus_call(&second, ANSWER, NULL, NULL) == 42);
}

static void check_sealed(char *page) {
  char *other = new_code();

  CHECK(REFUSED(mprotect(page, PAGE, READ_WRITE | PROT_EXEC)) && REFUSED(munmap(page, PAGE)));
  CHECK(REFUSED(mmap(page, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0)));
  CHECK(REFUSED(mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, new_code())));
  CHECK(REFUSED(mremap(other, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page)));
  CHECK(REFUSED(madvise(page, PAGE, MADV_DONTNEED)) && REFUSED(madvise(page, PAGE, MADV_DOFORK)));
  CHECK(REFUSED(madvise(page, PAGE, MADV_DODUMP)));
  CHECK(ASK(&first, SYSTEM_CALL, (long[6]){(long)page, PAGE, READ_WRITE}, SYS_mprotect) == -EPERM);
  CHECK(ASK(&first, SYSTEM_CALL, (long[6]){(long)page, PAGE}, SYS_munmap) == -EPERM);
  CHECK(mprotect(other, PAGE, PROT_READ) == 0 && madvise(other, PAGE, MADV_DONTNEED) == 0);
}

static long drop_page(char *page) {
  return ASK(&first, SYSTEM_CALL, (long[6]){(long)page, PAGE, MADV_DONTNEED}, SYS_madvise);
}

CASE(123, sealed_compartment,
     "mprotect, mmap, mremap, madvise, personality and fork open no compartment") {
  CHECK(personality(READ_IMPLIES_EXEC) != -1);
  first = new_probe(SALUS_STRICT);
  CHECK(!(personality(0xffffffff) & READ_IMPLIES_EXEC));
  CHECK(REFUSED(syscall(SYS_personality, READ_IMPLIES_EXEC)) &&
        personality(ADDR_NO_RANDOMIZE) >= 0);

  char *public = (char *)first.start, *secret = private_of(&first) + 16, byte = 0;
  ASK(&first, WRITE, secret, 77);
  check_sealed(public);
  check_sealed(public + SMV_SLOT_BYTES - PAGE);
  check_sealed((char *)((uintptr_t)secret & -PAGE));
  check_sealed(public + salus_span(&first.shape) - PAGE);

  int memory = open("/proc/self/mem", O_RDWR);
  CHECK(pread64(memory, &byte, 1, (uintptr_t)secret) == -1 && errno == EIO);
  CHECK(pwrite64(memory, &byte, 1, first.start) == -1 && errno == EIO);
  CHECK(pread64(memory, &byte, 1, first.start) == 1 && byte == *public);

  // A child has no compartment, and a compartment has no child.
  CHECK(status_of(find_nothing) == 0);
  CHECK(ASK(&first, SYSTEM_CALL, NULL, SYS_fork) == -EPERM);
  CHECK(ASK(&first, SYSTEM_CALL, (long[6]){CLONE_VM | SIGCHLD}, SYS_clone) == -EPERM);
  CHECK(ASK(&first, SYSTEM_CALL, (long[6]){(long)"/proc/self/exe"}, SYS_execve) == -EPERM);

  // Nor do the other mechanisms' requests reach its views or its thread.
  CHECK(prctl(PR_SMV, SMV_INIT, 0, 0, 0) == -1 && errno == EEXIST);
  CHECK(prctl(PR_SMV, SMV_CREATE_VIEW, 0, 0, 0) == -1 && errno == EINVAL);
  CHECK(shred_enter(0) == -EBUSY && shred_exit() == -EPERM);
  CHECK(ASK(&first, READ, secret) == 77);

  // From inside, its data can be dropped. Its code cannot, since clones and reports rely on that.
  CHECK(drop_page(public) == -EPERM && !memcmp(public, probe_image, first.shape.public_bytes));
  char *stack = public + salus_span(&first.shape) - first.shape.stack_bytes;
  CHECK(ASK(&first, WRITE, stack, 9) == 9 && drop_page(stack) == 0 &&
        ASK(&first, READ, stack) == 0);
}
