// SPDX-License-Identifier: MIT
// The interface's errors and limits, and the allocator.
#include <malloc.h>
#include <stdlib.h>

#include "agent.h"

#define FAILS(call, error) (errno = 0, (long)(call) == -1 && errno == (error))
#define BLOCKS 200

static void *unreached(void *unused) { abort(); }

static int error_of_free(void *block) {
  errno = 0;
  memdom_free(block);
  return errno;
}

static void try_bad_ids(int domain, int view) {
  static const int bad_ids[] = {-1, 77, SMV_MAX_VIEWS, 1 << 30};
  pthread_t thread;

  for (int i = 0; i < 4; i++) {
    const int bad = bad_ids[i];

    CHECK(!smv_exists(bad) && FAILS(smv_kill(bad), EINVAL) && FAILS(memdom_kill(bad), EINVAL));
    CHECK(FAILS(smvthread_create(bad, &thread, unreached, NULL), EINVAL));
    CHECK(!memdom_alloc(bad, 1) && errno == EINVAL);
    for (int which = 0; which < 2; which++) {
      const int d = which ? bad : domain, v = which ? view : bad;

      CHECK(FAILS(smv_join_domain(d, v), EINVAL) && FAILS(smv_leave_domain(d, v), EINVAL));
      CHECK(FAILS(smv_is_in_domain(d, v), EINVAL) && FAILS(memdom_priv_get(d, v), EINVAL));
      CHECK(FAILS(memdom_priv_grant(d, v, 1), EINVAL) && FAILS(memdom_priv_mod(d, v, 1), EINVAL));
    }
  }
}

CASE(108, view_misuse, "a bad id, a full domain and a double free are errors that change nothing") {
  CHECK(FAILS(smv_create(), EINVAL) && FAILS(memdom_create(), EINVAL));
  CHECK(smv_main_init(true) == 0 && FAILS(smv_main_init(false), EEXIST));
  CHECK(shred_enter(1) == (policy_is("none") ? 0 : -EBUSY));
  const int domain = memdom_create(), view = smv_create();

  CHECK(FAILS(memdom_priv_add(domain, view, MEMDOM_READ), EINVAL));
  give(domain, view, MEMDOM_READ);
  try_bad_ids(domain, view);
  CHECK(FAILS(smv_kill(SMV_MASTER), EINVAL) && FAILS(memdom_kill(memdom_main_id()), EINVAL));
  CHECK(FAILS(memdom_priv_add(domain, view, MEMDOM_WRITE | 0x100), EINVAL));
  CHECK(memdom_priv_grant(domain, view, MEMDOM_ALLOCATE) == (MEMDOM_READ | MEMDOM_ALLOCATE));
  CHECK(memdom_priv_revoke(domain, view, MEMDOM_READ) == MEMDOM_ALLOCATE);

  static const size_t sizes[] = {24, 5000, 100000, 8 * MIB};
  for (int i = 0; i < 4; i++) {
    char *kept = memdom_alloc(domain, sizes[i]), *freed = memdom_alloc(domain, sizes[i]);

    *kept = 7;
    CHECK(error_of_free(freed) == 0 && error_of_free(freed) == EINVAL);
    CHECK(error_of_free(kept + 16) == EINVAL && error_of_free(&kept) == EINVAL);
    char *first = memdom_alloc(domain, sizes[i]), *second = memdom_alloc(domain, sizes[i]);
    CHECK(first != second && first != kept && second != kept && *kept == 7);
  }

  const int full = memdom_create();
  void *last = NULL;
  long count = 0;
  for (void *block; (block = memdom_alloc(full, 16 * MIB)); count++) last = block;
  CHECK(errno == ENOMEM && count == 64 && !memdom_alloc(full, 1) && !memdom_alloc(domain, -1));
  CHECK(error_of_free(last) == 0 && memdom_alloc(full, 1));
  CHECK(smv_create() == view + 1 && memdom_create() == full + 1);
}

CASE(109, view_limits, "there are 4,096 views and domains, and 1,024 domains can hold data") {
  static int *blocks[1024];

  CHECK(smv_main_init(true) == 0);
  for (int id = 1; id < SMV_MAX_VIEWS; id++) CHECK(smv_create() == id && memdom_create() == id);
  CHECK(FAILS(smv_create(), ENOSPC) && FAILS(memdom_create(), ENOSPC));
  CHECK(pthread_create(&(pthread_t){0}, NULL, unreached, NULL) == EAGAIN);

  for (int i = 0; i < 1024; i++) CHECK((blocks[i] = memdom_alloc(1 + i, 4)) && (*blocks[i] = ~i));
  for (int i = 0; i < 1024; i++) CHECK(memdom_query_id(blocks[i]) == 1 + i && *blocks[i] == ~i);
  if (sizeof(long) > 4) return;

  // Then the address space ends.
  int domain = 1025;
  while (memdom_alloc(domain, 4)) domain++;
  CHECK(errno == ENOMEM && domain > 1300 && memdom_kill(1) == 0 && memdom_alloc(domain, 4));
}

// Each block is marked at both ends, so that an overlap shows.
static void *shuffle(void *shared_domain) {
  unsigned seed = atoi(getenv("PINFOLD_SEED")) * 100 + memdom_private_id();
  struct {
    unsigned char *start;
    size_t bytes;
  } blocks[BLOCKS] = {};

  for (int step = 0; step < 4000; step++) {
    const int i = rand_r(&seed) % BLOCKS, how = rand_r(&seed) % 5;
    const size_t bytes = 1 + rand_r(&seed) % (16 << rand_r(&seed) % 14);
    const size_t alignment = 16 << rand_r(&seed) % 9;
    unsigned char *old = blocks[i].start, *block;

    CHECK(!old || (old[0] == i && old[blocks[i].bytes - 1] == i));
    if (how != 0) free(old);
    switch (how) {
      case 0: CHECK((block = realloc(old, bytes)) && (!old || block[0] == i)); break;
      case 1: CHECK((block = calloc(1, bytes % 999 + 1)) && !block[bytes % 999]); break;
      case 2: CHECK((block = memalign(alignment, bytes)) && !((size_t)block % alignment)); break;
      case 3: CHECK((block = memdom_alloc((intptr_t)shared_domain, bytes))); break;
      default: CHECK((block = malloc(bytes)));
    }
    blocks[i].start = block;
    blocks[i].bytes = how == 1 ? bytes % 999 + 1 : bytes;
    CHECK(!((size_t)block % 16) && malloc_usable_size(block) >= blocks[i].bytes);
    block[0] = block[blocks[i].bytes - 1] = i;
  }

  void *volatile twice = memdom_alloc(memdom_private_id(), 40);
  CHECK(error_of_free(twice) == 0 && error_of_free(twice) == EINVAL);
  return NULL;
}

CASE(110, view_heaps, "blocks of every size never overlap, in private heaps and in a shared one") {
  pthread_t threads[3];

  CHECK(smv_main_init(true) == 0);
  const intptr_t shared = memdom_create();
  for (int i = 0; i < 3; i++) {
    const int view = smv_create();

    give(shared, view, READ_WRITE | MEMDOM_ALLOCATE);
    CHECK(smvthread_create(view, &threads[i], shuffle, (void *)shared) == view);
  }
  for (int i = 0; i < 3; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}
