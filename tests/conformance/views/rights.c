// SPDX-License-Identifier: MIT
// What a view's rights allow, and what is left of them after a change.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "agent.h"

static long try_alloc(void *domain) {
  void *block = memdom_alloc((intptr_t)domain, 100);

  if (!block) return -errno;
  errno = 0;
  memdom_free(block);
  return -errno;
}

static long try_map(void *domain) { return request(SMV_MAP, (intptr_t)domain, SMV_SLOT_BYTES, 0); }
static long try_unmap(void *slot) { return request(SMV_UNMAP, (long)slot, SMV_SLOT_BYTES, 0); }

static long kernel_reads(void *at) { return !kernel_read_denied(at); }

static long kernel_writes(void *at) {
  int zeros = open("/dev/zero", O_RDONLY);
  long result = read(zeros, at, 4);

  close(zeros);
  return result == 4 ? true : errno == EFAULT ? false : -1;
}

static void check_rights(struct agent *agent, unsigned long rights, bool touched) {
  static const uint32_t return_42[] = RETURN_42;
  const int domain = memdom_create(), words = PAGE / sizeof(int);
  int *page = memdom_alloc(domain, 8 * PAGE), *code = page + 4 * words;
  const bool reads = rights & (READ_WRITE | MEMDOM_EXECUTE), writes = rights & MEMDOM_WRITE;

  // A page for each kind of access, so that each can be the first.
  for (int i = 0; touched && i < 4; i++) page[i * words] = 7;
  give(domain, agent->view, rights);
  CHECK(memdom_priv_get(domain, agent->view) == rights);

  CHECK(peek(agent, page) == (!reads ? DENIED : touched ? 7 : 0));
  CHECK(poke(agent, page + words) == writes && page[words] == 7 * touched + writes);
  CHECK(ask(agent, kernel_reads, page + 2 * words) == reads);
  CHECK(ask(agent, kernel_writes, page + 3 * words) == writes);
  CHECK(page[3 * words] == (writes ? 0 : 7 * touched));

  memcpy(code, return_42, sizeof return_42);
  __builtin___clear_cache(code, code + 2);
  CHECK(jump(agent, code) == !!(rights & MEMDOM_EXECUTE));
  // To have executed must not have changed the rest.
  CHECK(poke(agent, page) == writes && (peek(agent, code) != DENIED) == reads);

  const long allocation = rights & MEMDOM_ALLOCATE ? 0 : -EPERM;
  CHECK(ask(agent, try_alloc, (void *)(intptr_t)domain) == allocation);
  const long slot = ask(agent, try_map, (void *)(intptr_t)domain);
  CHECK(allocation ? slot == allocation : memdom_query_id((void *)slot) == domain);
  CHECK(allocation || ask(agent, try_unmap, (void *)slot) == (writes ? 0 : -EPERM));
  CHECK(memdom_kill(domain) == 0);
}

CASE(27, view_rights,
     "each set of rights allows exactly its accesses, to cold and to touched pages") {
  CHECK(smv_main_init(true) == 0);
  struct agent *agent = agent_start(1);

  for (unsigned long rights = 0; rights <= SMV_RIGHTS; rights++) {
    check_rights(agent, rights, false);
    check_rights(agent, rights, true);
  }
}

#define ROUNDS 16

static long nap(void *unused) { return usleep(2000); }

CASE(28, view_switch,
     "two views that alternate on a core, directly or through idle, see only their own") {
  CHECK(smv_main_init(true) == 0);
  struct agent *agents[] = {agent_start(0), agent_start(0)};
  int *secrets[2];

  for (int i = 0; i < 2; i++) {
    CHECK(secrets[i] = memdom_alloc(memdom_create(), ROUNDS * PAGE));
    give(memdom_query_id(secrets[i]), agents[i]->view, i ? MEMDOM_READ : READ_WRITE);
  }
  // Each round has a new page, as any one page may share its TLB set with busier ones.
  for (int round = 1; round < ROUNDS; round++) {
    const int own = round % 2, words = PAGE / sizeof(int);

    secrets[own][round * words] = round;
    // Elsewhere, the master leaves their core idle in between.
    move_to(round / (ROUNDS / 2));
    CHECK(peek(agents[own], secrets[!own] + (round - 1) * words) == DENIED);
    if (round & 2) ask(agents[own], nap, NULL);
    CHECK(peek(agents[own], secrets[own] + round * words) == round);
  }
}

static struct {
  volatile int *target;
  bool writes;
  atomic_int accesses, taken;
} race;

// With a core to itself it touches few pages, so that a stale entry would stay in its TLB.
static void spin(void *unused) {
  const bool shares_core = core_count() == 1;

  for (;;) {
    const bool too_late = race.taken;

    race.writes ? (void)(*race.target = 1) : (void)*race.target;
    CHECK(!too_late);
    race.accesses++;
    if (shares_core) sched_yield();
  }
}

static void *spin_until_denied(void *unused) {
  move_to(1);
  return fault_in(spin, NULL);
}

enum loss { REVOKE_ALL, REVOKE_WRITE, LEAVE, KILL_VIEW, KILL_DOMAIN };

static void lose_while_spinning(unsigned long rights, enum loss loss) {
  const int view = smv_create(), domain = memdom_query_id((int *)(race.target = new_secret(1)));
  pthread_t spinner;
  void *fault;

  race.writes = loss == REVOKE_WRITE;
  race.accesses = race.taken = 0;
  give(domain, view, rights);
  CHECK(smvthread_create(view, &spinner, spin_until_denied, NULL) == view);
  spin_until(&race.accesses, 100);

  CHECK((loss == LEAVE       ? smv_leave_domain(domain, view)
         : loss == KILL_VIEW ? smv_kill(view)
         : loss == KILL_DOMAIN
             ? memdom_kill(domain)
             : memdom_priv_del(domain, view, race.writes ? MEMDOM_WRITE : rights)) == 0);
  race.taken = true;
  CHECK(pthread_join(spinner, &fault) == 0 && fault == race.target);
}

CASE(29, revocation, "a thread that spins on another core gets no access once its right is taken") {
  CHECK(smv_main_init(true) == 0);
  move_to(0);
  for (enum loss loss = 0; loss <= KILL_DOMAIN; loss++) {
    lose_while_spinning(READ_WRITE, loss);
    if (loss != REVOKE_WRITE) lose_while_spinning(MEMDOM_READ, loss);
  }
}

CASE(35, reused_ids, "a view or a domain that gets a dead one's id gets none of its rights") {
  CHECK(smv_main_init(true) == 0);
  struct agent *old = agent_start(1);
  int *secret = new_secret(5);
  const int domain = memdom_query_id(secret);

  give(domain, old->view, SMV_RIGHTS);
  CHECK(peek(old, secret) == 5 && ask(old, try_alloc, (void *)(intptr_t)domain) == 0);
  CHECK(memdom_kill(domain) == 0);
  CHECK(memdom_create() == domain && memdom_alloc(domain, PAGE) == secret && *secret == 0);
  CHECK(smv_is_in_domain(domain, old->view) == 0 && peek(old, secret) == DENIED);
  CHECK(ask(old, try_alloc, (void *)(intptr_t)domain) == -EPERM);

  give(domain, old->view, READ_WRITE);
  CHECK(poke(old, secret));
  CHECK(smv_kill(old->view) == 0 && !smv_exists(old->view));
  struct agent *new = agent_start(1);
  CHECK(new->view == old->view &&memdom_priv_get(domain, new->view) == 0);
  CHECK(peek(new, secret) == DENIED);

  // Nor does the dead one's thread get the new one's.
  give(domain, new->view, MEMDOM_READ);
  CHECK(peek(new, secret) == 1 && peek(old, secret) == DENIED);
  agent_stop(old);
}

static long thread_id(void *unused) { return gettid(); }

CASE(105, denial_log, "a refused access is logged with its thread, view, domain and address") {
  static char log[1 << 17];
  char line[128];

  CHECK(smv_main_init(true) == 0);
  struct agent *agent = agent_start(0);
  int *secret = new_secret(1) + 3;

  give(memdom_query_id(secret), agent->view, MEMDOM_READ);
  CHECK(!poke(agent, secret));
  sprintf(line, "smv: thread %ld in view %d may not write domain %d at %p\n",
          ask(agent, thread_id, NULL), agent->view, memdom_query_id(secret), secret);
  // SYSLOG_ACTION_READ_ALL
  CHECK(klogctl(3, log, sizeof log - 1) > 0 && strstr(log, line));
}

static long use_libc(void *unused) {
  char *block = malloc(100), *text = NULL;
  FILE *file = fopen("/dev/null", "w");
  long fine = block && file && asprintf(&text, "%d", 42) == 2 && fputs(text, file) >= 0;

  free(text);
  free(block);
  return fine && fclose(file) == 0;
}

static long unprotect(void *at) {
  void *page = (void *)((uintptr_t)at & -PAGE);

  return mprotect(page, PAGE, PROT_READ) == 0 || munmap(page, PAGE) == 0 ||
         madvise(page, PAGE, MADV_DONTNEED) == 0;
}

static long read_as_child(void *at) {
  int value, status;
  pid_t child = fork();

  if (child == 0) {
    _exit(process_vm_readv(getppid(), &(struct iovec){&value, 4}, 1, &(struct iovec){at, 4}, 1,
                           0) != -1);
  }
  return waitpid(child, &status, 0) != child || status;
}

static void *exit_early(void *result) { pthread_exit(result); }

CASE(106, no_globals,
     "without allow_global, a view has the runtime and nothing of the main thread's") {
  static int data = 1, bss;
  static const int constant = 9;
  int local = 1, *block = malloc(4);
  int *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int *places[] = {&data, &bss, &local, block, mapped};
  pthread_t thread;
  void *result;

  CHECK(smv_main_init(false) == 0);
  struct agent *agent = agent_start(1);
  CHECK(peek(agent, &constant) == 9 && ask(agent, use_libc, NULL));
  CHECK(pthread_create(&thread, NULL, exit_early, &data) == 0);
  CHECK(pthread_join(thread, &result) == 0 && result == &data);

  static const unsigned long steps[] = {0, MEMDOM_READ, SMV_RIGHTS, READ_WRITE, 0};
  for (int step = 0; step < 5; step++) {
    const bool writes = steps[step] & MEMDOM_WRITE;

    if (step) give(memdom_main_id(), agent->view, steps[step]);
    for (int i = 0; i < 5; i++) {
      *places[i] = 100 + i;
      CHECK(peek(agent, places[i]) == (steps[step] ? 100 + i : DENIED));
      CHECK(writes || !ask(agent, unprotect, places[i]));
      CHECK(poke(agent, places[i]) == writes && *places[i] == 100 + i + writes);
    }
    CHECK(!ask(agent, read_as_child, &data));
  }
}
