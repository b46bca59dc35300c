// SPDX-License-Identifier: MIT
// What a thread outside view 0 cannot get the kernel to do for it.
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "agent.h"

#define REFUSED(call) ((call) == -1 && errno == EPERM)
#define SYS_MSEAL 462
#define VALUE 0x5ec2e7

static int *secret, domain, trusted;
static unsigned long rights;

static void *which_view(void *unused) {
  CHECK(read_denied(secret));
  return (void *)request(SMV_WHICH_VIEW, 0, 0, 0);
}

static long try_to_rise(void *unused) {
  const int own = request(SMV_WHICH_VIEW, 0, 0, 0);
  pthread_t thread;
  void *view;

  CHECK(REFUSED(smv_create()) && REFUSED(smv_kill(trusted)) && REFUSED(smv_main_init(true)));
  CHECK(REFUSED(memdom_create()) && REFUSED(memdom_kill(domain)));
  CHECK(REFUSED(smv_join_domain(domain, own)) && REFUSED(smv_leave_domain(domain, trusted)));
  CHECK(REFUSED(memdom_priv_add(domain, own, MEMDOM_READ)));
  CHECK(REFUSED(memdom_priv_del(domain, trusted, MEMDOM_READ)));
  CHECK(REFUSED(smvthread_create(trusted, &thread, which_view, NULL)));
  CHECK(REFUSED(smvthread_create(SMV_MASTER, &thread, which_view, NULL)));
  CHECK(REFUSED(smvthread_create(NEW_SMV, &thread, which_view, NULL)));
  errno = 0;
  memdom_free(secret);
  CHECK(errno == EPERM);

  // Nor behind the library's back.
  for (int what = SMV_CREATE_VIEW; what <= SMV_OPEN; what++) {
    CHECK(request(what, trusted, 0, 0) == -EPERM);
  }
  CHECK(request(SMV_INIT, SMV_RIGHTS, 0, 0) == -EEXIST);
  CHECK(request(SMV_MAP_PLAIN, SMV_SLOT_BYTES, 0, 0) == -EEXIST);
  CHECK(request(SMV_UNMAP, (uintptr_t)secret & -SMV_SLOT_BYTES, SMV_SLOT_BYTES, 0) == -EPERM);

  CHECK(pthread_join(start_thread(which_view, 0), &view) == 0 && (intptr_t)view == own);
  CHECK(smvthread_create(own, &thread, which_view, NULL) == own);
  CHECK(pthread_join(thread, &view) == 0 && (intptr_t)view == own);
  return own;
}

CASE(33, master,
     "only the master changes rights or chooses a view; other threads' threads inherit") {
  CHECK(smv_main_init(true) == 0);
  struct agent *rogue = agent_start(1), *friend = agent_start(1);

  domain = memdom_query_id(secret = new_secret(VALUE));
  give(domain, trusted = friend->view, MEMDOM_READ);
  give(domain, rogue->view, 0);
  CHECK(ask(rogue, try_to_rise, NULL) == rogue->view);

  CHECK(memdom_priv_get(domain, rogue->view) == 0 && peek(rogue, secret) == DENIED);
  CHECK(memdom_priv_get(domain, trusted) == MEMDOM_READ && peek(friend, secret) == VALUE);
  errno = 0;
  memdom_free(secret);
  CHECK(errno == 0);
}

static bool reads_through_proc(pid_t process) {
  char path[32];
  int value = 0;

  sprintf(path, "/proc/%d/mem", process);
  return pread64(open(path, O_RDONLY), &value, 4, (uintptr_t)secret) == 4 && value == VALUE;
}

static void in_child(void) {
  unsigned char resident;

  CHECK((mincore(secret, PAGE, &resident) == 0) == !!rights);
  CHECK(rights ? *secret == VALUE : read_denied(secret));
  CHECK(write_denied(secret) == !(rights & MEMDOM_WRITE));
  CHECK(REFUSED(smv_create()) && !smv_exists(SMV_MASTER));
  CHECK(!reads_through_proc(getppid()) && REFUSED(ptrace(PTRACE_SEIZE, getppid(), 0, 0)));
}

static long go_around(void *unused) {
  const bool reads = rights, writes = rights & MEMDOM_WRITE;
  int value = VALUE, ends[2];
  struct iovec local = {&value, 4}, remote = {secret, 4};

  CHECK(reads_through_proc(getpid()) == reads);
  CHECK((pwrite64(open("/proc/self/mem", O_RDWR), &value, 4, (uintptr_t)secret) == 4) == writes);
  CHECK((process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 4) == reads);
  CHECK((process_vm_writev(getpid(), &local, 1, &remote, 1, 0) == 4) == writes);

  // These two start with the fast walk.
  CHECK(pipe(ends) == 0 && (vmsplice(ends[1], &remote, 1, 0) == 4) == reads);
  CHECK(syscall(SYS_futex, secret, FUTEX_WAIT, 0, NULL) == -1);
  CHECK(errno == (writes ? EAGAIN : EFAULT));
  CHECK((futex_wake_op((uint32_t *)secret) >= 0) == writes);

  CHECK(REFUSED(munmap(secret, PAGE)) && REFUSED(mprotect(secret, PAGE, PROT_READ)));
  CHECK(mremap(secret, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL) == MAP_FAILED);
  CHECK(mmap(secret, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED);
  CHECK(REFUSED(madvise(secret, PAGE, MADV_WIPEONFORK)));
  CHECK(sizeof(long) == 4 || REFUSED(syscall(SYS_MSEAL, secret, PAGE, 0)));
  CHECK(writes || REFUSED(madvise(secret, PAGE, MADV_DONTNEED)));
  return status_of(in_child);
}

static void in_masters_child(void) {
  CHECK(*secret == VALUE && memdom_priv_get(domain, trusted) == READ_WRITE);
  CHECK(memdom_kill(domain) == 0);
}

CASE(34, pinning, "get_user_pages and fork give a view no more than its own accesses would") {
  static const unsigned long steps[] = {0, MEMDOM_READ, READ_WRITE};

  CHECK(smv_main_init(true) == 0);
  struct agent *agent = agent_start(1);
  domain = memdom_query_id(secret = new_secret(VALUE));
  for (int i = 0; i < 3; i++) {
    give(domain, trusted = agent->view, rights = steps[i]);
    CHECK(ask(agent, go_around, NULL) == 0 && *secret == VALUE);
  }
  CHECK(status_of(in_masters_child) == 0 && peek(agent, secret) == VALUE);
}
