// SPDX-License-Identifier: MIT
// Views follow the one address space, whatever Linux does to it.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/swap.h>
#include <sys/wait.h>

#include "agent.h"

#define READERS 2
#define REGIONS 4
#define MANY_VIEWS 300
// So far apart that each has its own table at a link's level.
#define REGION(i) \
  ((int *)(uintptr_t)(sizeof(long) == 4 ? 0x40000000ULL + ((i) << 22) : (32ULL + (i)) << 39))

static int *map_at(int *where, int value) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;

  CHECK(mmap(where, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) == where);
  *where = value;
  return where;
}

// One may write, and so has links. The other has shadows, except in a domain on x86.
static struct agent *readers[READERS];

static bool all_see(int *at, long value) {
  for (int i = 0; i < READERS; i++) {
    if (peek(readers[i], at) != value) return false;
  }
  return true;
}

static void start_swapping(void) {
  // The header of swapon(2): its version and last page follow the boot block.
  static struct {
    char boot[1024];
    uint32_t version, last_page;
    char unused[PAGE - 1024 - 8 - 10], magic[10];
  } header = {.version = 1, .last_page = 255, .magic = "SWAPSPACE2"};
  const int disk = need(open("/dev/ram0", O_WRONLY), "no RAM disk");

  CHECK(write(disk, &header, PAGE) == PAGE && close(disk) == 0);
  CHECK(need(swapon("/dev/ram0", 0), "no swap") == 0);
}

static void page_out(int *page) {
  unsigned char resident = 1;

  // A page is not evicted while it is being written, or still waits to join an LRU list.
  for (int tries = 0; resident && tries < 8; tries++) {
    move_to(tries);
    CHECK(madvise(page, PAGE, MADV_PAGEOUT) == 0 && mincore(page, PAGE, &resident) == 0);
  }
  CHECK(!resident);
}

static void replace_behind_their_backs(int *page) {
  *page = 20;
  CHECK(all_see(page, 20));

  // The child keeps the old frame. Both the master and a view break the sharing.
  for (int by_view = 0; by_view < 2; by_view++) {
    int go[2], status;
    const int before = *page;

    CHECK(pipe(go) == 0);
    pid_t child = fork();
    if (child == 0) _exit(read(go[0], go, 1) != 1 || *page != before);
    CHECK(all_see(page, before));
    CHECK(by_view ? poke(readers[0], page) : ++*page);
    CHECK(all_see(page, before + 1));
    CHECK(write(go[1], "", 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
  }

  page_out(page);
  CHECK(all_see(page, 22));
  page_out(page);
  *page = 23;
  CHECK(all_see(page, 23));

  CHECK(madvise(page, PAGE, MADV_DONTNEED) == 0 && all_see(page, 0));
  *page = 24;
  CHECK(all_see(page, 24));
}

CASE(30, view_coherence,
     "every view sees the current page after munmap, mremap, copy-on-write and page-out") {
  CHECK(smv_main_init(false) == 0);
  int *in_domain = new_secret(0);
  const int domain = memdom_query_id(in_domain);

  for (int i = 0; i < READERS; i++) {
    readers[i] = agent_start(1 + i);
    give(memdom_main_id(), readers[i]->view, i ? MEMDOM_READ : SMV_RIGHTS);
    give(domain, readers[i]->view, i ? MEMDOM_READ : READ_WRITE);
  }

  int *page = map_at(REGION(0), 1), *moved = REGION(1);
  CHECK(all_see(page, 1));
  CHECK(munmap(page, PAGE) == 0 && all_see(page, DENIED));
  CHECK(all_see(map_at(page, 2), 2));
  CHECK(mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, moved) == moved);
  CHECK(all_see(page, DENIED) && all_see(moved, 2));
  CHECK(mprotect(moved, PAGE, PROT_NONE) == 0 && all_see(moved, DENIED));
  CHECK(mprotect(moved, PAGE, PROT_READ | PROT_WRITE) == 0 && all_see(moved, 2));

  for (int round = 1; round < 3; round++) {
    int *large = memdom_alloc(domain, 8 * MIB);

    CHECK(all_see(large, 0));
    *large = round;
    CHECK(all_see(large, round));
    memdom_free(large);
    CHECK(all_see(large, DENIED));
  }

  start_swapping();
  replace_behind_their_backs(moved);
  replace_behind_their_backs(in_domain);
  CHECK(swapoff("/dev/ram0") == 0);
}

static struct {
  pthread_mutex_t lock;
  int value;
} regions[REGIONS];
static atomic_int enough;

static void read_regions(void) {
  for (int i = 0; i < REGIONS; i++) {
    pthread_mutex_lock(&regions[i].lock);
    CHECK(*REGION(i) == regions[i].value);
    pthread_mutex_unlock(&regions[i].lock);
  }
}

static void *churn(void *first) {
  for (int i = (intptr_t)first; !enough; i = (i + 2) % REGIONS) {
    pthread_mutex_lock(&regions[i].lock);
    CHECK(munmap(REGION(i), PAGE) == 0);
    map_at(REGION(i), ++regions[i].value);
    pthread_mutex_unlock(&regions[i].lock);
    read_regions();
    sched_yield();
  }
  return NULL;
}

static void *visit(void *unused) {
  for (int i = 0; i < 3; i++) read_regions(), sched_yield();
  return NULL;
}

CASE(31, view_tables, "views that are made while page tables come and go miss none and keep none") {
  CHECK(smv_main_init(true) == 0);
  for (int i = 0; i < REGIONS; i++) map_at(REGION(i), 0);
  pthread_t churners[] = {start_thread(churn, 0), start_thread(churn, 1)};

  for (int i = 0; i < 20; i++) pthread_join(start_thread(visit, 0), NULL);
  enough = true;
  for (int i = 0; i < 2; i++) pthread_join(churners[i], NULL);
  for (int i = 0; i < REGIONS; i++) CHECK(regions[i].value > 1);
}

static void *do_nothing(void *unused) { return NULL; }

// A new kernel stack, and so new vmalloc space, which this view's tables have never seen.
static long start_a_thread(void *unused) { return pthread_join(start_thread(do_nothing, 0), NULL); }

CASE(32, asid_rollover, "300 views stay apart through ASID rollover, while vmalloc space changes") {
  static struct agent *agents[MANY_VIEWS];
  static int *secrets[MANY_VIEWS];

  CHECK(smv_main_init(true) == 0);
  for (int i = 0; i < MANY_VIEWS; i++) {
    agents[i] = agent_start(i % 2);
    secrets[i] = new_secret(i);
    give(memdom_query_id(secrets[i]), agents[i]->view, i % 3 ? READ_WRITE : MEMDOM_READ);
  }
  for (int turn = 0; turn < 2 * MANY_VIEWS; turn++) {
    const int i = turn % MANY_VIEWS;
    // Whose ASID it may have been given: there are 255 on ARM, and 6 for each core on x86.
    const int earlier = (i + MANY_VIEWS - (turn % 4 < 2 ? 254 : 10)) % MANY_VIEWS;

    CHECK(peek(agents[i], secrets[earlier]) == DENIED && peek(agents[i], secrets[i]) == i);
    if (turn % 25 == 0) CHECK(ask(agents[i], start_a_thread, NULL) == 0);
  }
}
