// SPDX-License-Identifier: MIT
// The allocator of small blocks, which runs in the library but must not trust ordinary memory.
#include <fcntl.h>
#include <pinfold/shreds.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "check.h"

enum { A = 1, B = 2, THREADS = 4, SLOTS = 64 };

// All that the library keeps in writable memory outside a pool.
extern __thread uint32_t shred_key;

static void *allocated;

static void allocate(void *unused) { allocated = spool_alloc(32); }

static bool same_slot(const void *one, const void *other) {
  return ((uintptr_t)one ^ (uintptr_t)other) < 2 * MIB;
}

static char *directory(void) {
  char line[200], *start = NULL;
  FILE *maps = fopen("/proc/self/maps", "r");

  while (!start && fgets(line, sizeof line, maps)) {
    if (strstr(line, " r--s ") && strstr(line, SHREDS_DEVICE)) sscanf(line, "%p", (void **)&start);
  }
  fclose(maps);
  return start;
}

// A child has no pools, and must not find its parent's heap.
static void start_anew(void) {
  uint32_t *secret = make_secret(A, 32), *other = make_secret(B, 32);

  CHECK(secret_intact(A, secret, 32));
  CHECK(shred_enter(A) == 0 && read_denied(other));
  CHECK(spool_alloc(32) == NULL && errno == EPERM);
}

CASE(116, allocator_state, "no write from outside a pool steers its allocator") {
  expect_failure(in_user_mode(), "the library's records are ordinary memory");
  need_pools(2);
  uint32_t *a = make_secret(A, 32), *b = make_secret(B, 32);

  // An unknown key makes the library ask the driver. Another pool's ends the shred.
  for (int i = 0; i < 2; i++) {
    CHECK(shred_enter(A) == 0);
    shred_key = i ? 0 : 0x41414141;
    uint32_t *block = spool_alloc(32);
    errno = 0;
    spool_free(block);
    CHECK(same_slot(block, a) && errno == 0 && shred_exit() == 0 && read_denied(block));
  }
  CHECK(shred_enter(A) == 0);
  shred_key = SHREDS_KEY(B);
  CHECK(same_slot(fault_in(allocate, NULL), b) && !allocated);

  // Neither a copy of a block and its surroundings, nor a block of another pool, can be freed.
  static char copy[PAGE] __attribute__((aligned(PAGE)));
  CHECK(shred_enter(A) == 0);
  char *page = (char *)((uintptr_t)a & -PAGE);
  memcpy(copy, page, PAGE);
  void *bad_blocks[] = {copy + (uintptr_t)a % PAGE, b, page};
  for (int i = 0; i < 3; i++) {
    errno = 0;
    spool_free(bad_blocks[i]);
    CHECK(errno == EINVAL && same_slot(spool_alloc(32), a));
  }
  CHECK(shred_exit() == 0);

  char *listing = directory();
  CHECK(listing && !read_denied(listing) && write_denied(listing));
  CHECK(mprotect(listing, PAGE, PROT_WRITE) == -1 && errno == EACCES);
  CHECK(munmap(listing, SHREDS_DIRECTORY_BYTES) == -1 && errno == EPERM);
  CHECK(pwrite64(open("/proc/self/mem", O_RDWR), "x", 1, (uintptr_t)listing) == -1 && errno == EIO);
  CHECK(secret_intact(A, a, 32) && secret_intact(B, b, 32));
}

CASE(117, allocator_recovery, "after a fault or a fork, the allocator knows which shred it is in") {
  need_pools(2);
  start_anew();
  CHECK(status_of(start_anew) == 0);
}

CASE(118, device_requests,
     "the device's own requests allocate and free, but cannot free an arena") {
  if (in_user_mode()) skip("there is no device");
  uint32_t *secret = make_secret(A, 32);
  struct shreds_alloc block = {.bytes = 32};
  int device = open(SHREDS_DEVICE, O_RDWR);

  CHECK(ioctl(device, SHREDS_ALLOC, &block) == -1 && errno == EPERM);
  CHECK(shred_enter(A) == 0 && ioctl(device, SHREDS_ALLOC, &block) == 0);
  CHECK(same_slot((void *)(uintptr_t)block.address, secret));
  CHECK(ioctl(device, SHREDS_FREE, (uintptr_t)block.address) == 0);
  CHECK(ioctl(device, SHREDS_FREE, (uintptr_t)secret & -PAGE) == -1 && errno == EINVAL);
  CHECK(shred_exit() == 0 && secret_intact(A, secret, 32));
}

static uintptr_t *slots[SLOTS];

static void *pass_blocks(void *thread) {
  move_to((intptr_t)thread);
  CHECK(shred_enter(A) == 0);
  for (int i = 0; i < 1500; i++) {
    uintptr_t *block = spool_alloc(16 + i % 5 * 200);
    CHECK(block && !block[0] && !block[1]);
    block[0] = block[1] = (uintptr_t)block;
    block =
        __atomic_exchange_n(&slots[(i * 7 + (intptr_t)thread) % SLOTS], block, __ATOMIC_ACQ_REL);
    CHECK(!block || (block[0] == (uintptr_t)block && block[1] == block[0]));
    errno = 0;
    spool_free(block);
    CHECK(errno == 0);
  }
  CHECK(shred_exit() == 0);
  return NULL;
}

CASE(119, allocator_threads, "threads in one pool allocate at once, and free each other's blocks") {
  pthread_t threads[THREADS];

  for (int i = 0; i < THREADS; i++) threads[i] = start_thread(pass_blocks, i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < SLOTS; i++) CHECK(read_denied(slots[i]));
}
