// SPDX-License-Identifier: MIT
// The calls that can be replicated. Sizes are those of the kernel's structures on x86-64.
//
// Only the leader has files, children, timers and credentials, so most calls are made once. Those
// that change a variant's own memory or handlers are made in each.
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include "calls.h"
#include "children.h"
#include "mappings.h"
#include "threads.h"
#include "tracing.h"

// clang-format off
#define I {INT}
#define L {LONG}
#define W {WORD}
#define B {BLOCK}
#define P {POINTER}
#define S {STRING}
#define _ {UNUSED}
#define READS(bytes) {IN, bytes}
#define WRITES(bytes) {OUT, bytes}
#define UPDATES(bytes) {IN_OUT, bytes}
#define GETS(type) WRITES(sizeof(struct type))
#define BUFFER(count) {IN, 1, count}
#define FILLS(count) {FILLED, 1, count}
#define PEER {SIZED}, UPDATES(4)
#define TIME READS(16)
#define MASK READS(8)
#define SETS {SELECTED}, {SELECTED}, {SELECTED}
#define LIST(...) {__VA_ARGS__}
#define ROW(name, handler, arguments, ...) [SYS_##name] = {#name, handler, LIST arguments, __VA_ARGS__}
#define ONCE(name, ...) ROW(name, once, (__VA_ARGS__))
// On descriptors that are open already, or to ask what any program may know. The agent must know
// each kind of argument.
#define RELAYED(name, ...) ROW(name, once, (__VA_ARGS__), HARMLESS | LEADS)
#define VOTED(name, ...) ROW(name, once, (__VA_ARGS__), HARMLESS)
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct call TABLE[] = {
  // Files
  RELAYED(read, I, FILLS(3), L), RELAYED(pread64, I, FILLS(3), L, L),
  VOTED(write, I, BUFFER(3), L), VOTED(pwrite64, I, BUFFER(3), L, L),
  RELAYED(readv, I, {SCATTER}, I), RELAYED(preadv, I, {SCATTER}, I, L),
  VOTED(writev, I, {GATHER}, I), VOTED(pwritev, I, {GATHER}, I, L),
  ROW(open, on_open, (S, I, I), VOUCHED), ROW(openat, on_open, (I, S, I, I), VOUCHED),
  ONCE(creat, S, I), ONCE(memfd_create, S, I),
  RELAYED(close, I), ONCE(close_range, I, I, I), ONCE(dup, I), ONCE(dup2, I, I), ONCE(dup3, I, I, I),
  ONCE(pipe, WRITES(8)), ONCE(pipe2, WRITES(8), I), RELAYED(lseek, I, L, I), ONCE(flock, I, I),
  ONCE(ioctl, I, I), ONCE(fcntl, I, I), RELAYED(fsync, I), RELAYED(fdatasync, I), ONCE(sync, _),
  ONCE(truncate, S, L), ONCE(ftruncate, I, L), ONCE(fallocate, I, I, L, L),
  RELAYED(fadvise64, I, L, L, I), VOTED(sendfile, I, I, UPDATES(8), L),
  ONCE(copy_file_range, I, UPDATES(8), I, UPDATES(8), L, I),
  RELAYED(stat, S, GETS(stat)), RELAYED(lstat, S, GETS(stat)), RELAYED(fstat, I, GETS(stat)),
  RELAYED(newfstatat, I, S, GETS(stat), I), RELAYED(statx, I, S, I, I, GETS(statx)),
  ONCE(statfs, S, GETS(statfs)), ONCE(fstatfs, I, GETS(statfs)),
  RELAYED(access, S, I), RELAYED(faccessat, I, S, I), RELAYED(faccessat2, I, S, I, I),
  RELAYED(getdents64, I, FILLS(3), I), RELAYED(getcwd, FILLS(2), L), ONCE(chdir, S), ONCE(fchdir, I),
  ONCE(readlink, S, FILLS(3), I), ONCE(readlinkat, I, S, FILLS(4), I),
  ONCE(getxattr, S, S, FILLS(4), L), ONCE(lgetxattr, S, S, FILLS(4), L),
  ONCE(fgetxattr, I, S, FILLS(4), L), ONCE(listxattr, S, FILLS(3), L),
  ONCE(llistxattr, S, FILLS(3), L), ONCE(flistxattr, I, FILLS(3), L),
  ONCE(setxattr, S, S, BUFFER(4), L, I), ONCE(lsetxattr, S, S, BUFFER(4), L, I),
  ONCE(fsetxattr, I, S, BUFFER(4), L, I), ONCE(removexattr, S, S), ONCE(lremovexattr, S, S),
  ONCE(fremovexattr, I, S),
  ONCE(mkdir, S, I), ONCE(mkdirat, I, S, I), ONCE(rmdir, S), ONCE(mknodat, I, S, I, I),
  ONCE(unlink, S), ONCE(unlinkat, I, S, I), ONCE(link, S, S), ONCE(linkat, I, S, I, S, I),
  ONCE(symlink, S, S), ONCE(symlinkat, S, I, S),
  ONCE(rename, S, S), ONCE(renameat, I, S, I, S), ONCE(renameat2, I, S, I, S, I),
  ONCE(chmod, S, I), ONCE(fchmod, I, I), ONCE(fchmodat, I, S, I), ONCE(umask, I),
  ONCE(chown, S, I, I), ONCE(lchown, S, I, I), ONCE(fchown, I, I, I), ONCE(fchownat, I, S, I, I, I),
  ONCE(utimensat, I, S, {STAMPS}, I), ONCE(syncfs, I),
  ONCE(utime, S, READS(16)), ONCE(utimes, S, READS(32)), ONCE(mknod, S, I, I),
  ONCE(readahead, I, L, L), ONCE(sync_file_range, I, L, L, I),
  ONCE(splice, I, UPDATES(8), I, UPDATES(8), L, I),
  ONCE(inotify_init1, I), ONCE(inotify_add_watch, I, S, I), ONCE(inotify_rm_watch, I, I),

  // Sockets
  ONCE(socket, I, I, I), ONCE(socketpair, I, I, I, WRITES(8)), ONCE(listen, I, I),
  ONCE(bind, I, {ADDRESS}, I), ONCE(connect, I, {ADDRESS}, I), RELAYED(shutdown, I, I),
  RELAYED(accept, I, PEER), RELAYED(accept4, I, PEER, I),
  RELAYED(getsockname, I, PEER), RELAYED(getpeername, I, PEER),
  ONCE(setsockopt, I, I, I, BUFFER(5), I), RELAYED(getsockopt, I, I, I, PEER),
  VOTED(sendto, I, BUFFER(3), L, I, {ADDRESS}, I), RELAYED(recvfrom, I, FILLS(3), L, I, PEER),
  ONCE(sendmsg, I, {SENT}, I), ONCE(recvmsg, I, {RECEIVED}, I),

  // Waiting
  ROW(poll, once, ({POLLED}, I, I), OUTPUT_IF_INTERRUPTED | HARMLESS),
  ROW(ppoll, once, ({POLLED}, I, UPDATES(16), MASK, L), OUTPUT_IF_INTERRUPTED, .mask = 4),
  ROW(select, once, (I, SETS, UPDATES(16)), OUTPUT_IF_INTERRUPTED),
  ROW(pselect6, once, (I, SETS, UPDATES(16), {MASK_PAIR}), OUTPUT_IF_INTERRUPTED, .mask = 6),
  ONCE(epoll_create, I), ONCE(epoll_create1, I), VOTED(epoll_ctl, I, I),
  ROW(epoll_wait, once, (I, {EVENTS}, I, I), TIMED | HARMLESS | LEADS),
  ROW(epoll_pwait, once, (I, {EVENTS}, I, I, MASK, L), TIMED, .mask = 5),
  ONCE(eventfd2, I, I), ONCE(futex, P, I, I), RELAYED(sched_yield, _), ONCE(pause, _),
  ROW(nanosleep, once, (TIME, WRITES(16)), OUTPUT_IF_INTERRUPTED),
  ROW(clock_nanosleep, once, (I, I, TIME, WRITES(16)), OUTPUT_IF_INTERRUPTED),

  // Time, randomness and the machine
  RELAYED(time, WRITES(8)), RELAYED(gettimeofday, WRITES(16), WRITES(8)), RELAYED(times, GETS(tms)),
  RELAYED(clock_gettime, I, WRITES(16)), RELAYED(clock_getres, I, WRITES(16)),
  ONCE(alarm, I), ONCE(setitimer, I, READS(32), WRITES(32)), ONCE(getitimer, I, WRITES(32)),
  ONCE(timerfd_create, I, I), ONCE(timerfd_settime, I, I, READS(32), WRITES(32)),
  ONCE(timerfd_gettime, I, WRITES(32)), RELAYED(getrandom, FILLS(2), L, I),
  ONCE(timer_create, I, {NOTICE}, WRITES(4)), ONCE(timer_settime, I, I, READS(32), WRITES(32)),
  ONCE(timer_gettime, I, WRITES(32)), ONCE(timer_getoverrun, I), ONCE(timer_delete, I),
  ONCE(uname, GETS(utsname)), ONCE(sysinfo, GETS(sysinfo)), RELAYED(getcpu, WRITES(4), WRITES(4)),
  ONCE(sched_getaffinity, I, I, FILLS(2)), ONCE(sched_setaffinity, I, I, BUFFER(2)),

  // Processes
  ROW(fork, on_fork, (_)), ROW(vfork, on_fork, (_)), ROW(clone, on_clone, (L, B)),
  ROW(execve, on_execve, (S, {STRINGS}, {STRINGS})),
  ROW(exit, on_exit_call, (I)), ROW(exit_group, on_exit_group, (I)),
  ROW(wait4, on_wait, (I, WRITES(4), I, GETS(rusage))),
  ROW(waitid, on_wait, (I, I, WRITES(sizeof(siginfo_t)), I, GETS(rusage))),
  ROW(set_tid_address, on_set_tid_address, (W)), ROW(arch_prctl, in_each, (I, W)), ONCE(prctl, I),
  ROW(clone3, missing, (_)), ROW(rseq, missing, (_)), ROW(set_robust_list, missing, (_)),
  ROW(membarrier, missing, (_)), ROW(pidfd_open, missing, (_)), ROW(get_mempolicy, missing, (_)),
  ROW(landlock_create_ruleset, missing, (_)), ROW(io_uring_setup, missing, (_)),
  ONCE(sched_getparam, I, WRITES(4)), ONCE(sched_getscheduler, I),
  ONCE(sched_get_priority_min, I), ONCE(sched_get_priority_max, I),
  RELAYED(getpid, _), RELAYED(gettid, _), RELAYED(getppid, _), ONCE(getpgrp, _), ONCE(getpgid, I),
  ONCE(setpgid, I, I), ONCE(getsid, I), ONCE(setsid, _),
  RELAYED(getuid, _), RELAYED(geteuid, _), RELAYED(getgid, _), RELAYED(getegid, _),
  ONCE(setuid, I), ONCE(setgid, I), ONCE(setreuid, I, I), ONCE(setregid, I, I),
  ONCE(setresuid, I, I, I), ONCE(getresuid, WRITES(4), WRITES(4), WRITES(4)),
  ONCE(setresgid, I, I, I), ONCE(getresgid, WRITES(4), WRITES(4), WRITES(4)),
  ONCE(setgroups, I, {IN, 4, 1}), ONCE(getgroups, I, {FILLED, 4, 1}),
  ONCE(getpriority, I, I), ONCE(setpriority, I, I, I), RELAYED(getrusage, I, GETS(rusage)),
  ONCE(getrlimit, I, WRITES(16)), ONCE(setrlimit, I, READS(16)),
  ONCE(prlimit64, I, I, READS(16), WRITES(16)),

  // Signals
  ROW(rt_sigaction, in_each, (I, {WORDS, 32}, P, L)), ROW(sigaltstack, in_each, ({STACK}, P)),
  ROW(rt_sigprocmask, in_each, (I, MASK, P, L), UNBLOCKS),
  ROW(rt_sigreturn, on_sigreturn, (_), UNBLOCKS), ROW(rt_sigsuspend, once, (MASK, L), .mask = 1),
  ROW(kill, on_kill, (I, I), UNBLOCKS), ROW(tgkill, once, (I, I, I), UNBLOCKS),
  ROW(tkill, once, (I, I), UNBLOCKS),
  ONCE(rt_sigpending, WRITES(8), L), ONCE(signalfd4, I, MASK, L, I),
  ROW(rt_sigtimedwait, on_signal_wait, (MASK, WRITES(sizeof(siginfo_t)), TIME, L)),

  // Memory
  ROW(mmap, on_mmap, (W, L, I, I, I, L)), ROW(munmap, on_munmap, (W, L)),
  ROW(mprotect, on_mprotect, (B, L, I)), ROW(mremap, on_mremap, (W, L, L, I)),
  ROW(madvise, on_advice, (B, L, I)), ROW(msync, on_advice, (B, L, I)),
  ROW(mlock, on_advice, (B, L)), ROW(munlock, on_advice, (B, L)),
  ROW(mincore, on_mincore, (B, L, P)),
  ONCE(shmget, I, L, I), ONCE(shmctl, I, I), ROW(shmat, on_shmat, (I, W, I)),
  ROW(shmdt, on_shmdt, (W)),
  ONCE(semget, I, I, I), ONCE(semop, I, {IN, 6, 3}, L), ONCE(semtimedop, I, {IN, 6, 3}, L, TIME),
  ONCE(semctl, I, I, I),
};

// Where one argument is a request, the others depend on it. Any other request is refused.
static const struct request_row {
  int call;
  uint32_t request;
  struct argument arguments[6];
} REQUESTS[] = {
#define IOCTL(request, ...) {SYS_ioctl, request, {I, I, __VA_ARGS__}}
  IOCTL(TCGETS, GETS(termios)), IOCTL(TCSETS, READS(sizeof(struct termios))),
  IOCTL(TCSETSW, READS(sizeof(struct termios))), IOCTL(TIOCGWINSZ, WRITES(8)),
  IOCTL(TIOCGPGRP, WRITES(4)), IOCTL(TIOCSPGRP, READS(4)), IOCTL(FIONREAD, WRITES(4)),
  IOCTL(FIONBIO, READS(4)), IOCTL(FIOASYNC, READS(4)), IOCTL(FIOCLEX, _), IOCTL(FIONCLEX, _),
  IOCTL(TCSETSF, READS(sizeof(struct termios))), IOCTL(FICLONE, I),
#define FCNTL(request, ...) {SYS_fcntl, request, {I, I, __VA_ARGS__}}
  FCNTL(F_DUPFD, I), FCNTL(F_DUPFD_CLOEXEC, I), FCNTL(F_GETFD, _), FCNTL(F_SETFD, I),
  FCNTL(F_GETFL, _), FCNTL(F_SETFL, I), FCNTL(F_SETOWN, I), FCNTL(F_GETPIPE_SZ, _),
  FCNTL(F_SETPIPE_SZ, I), FCNTL(F_ADD_SEALS, I), FCNTL(F_GET_SEALS, _),
  FCNTL(F_SETLK, {LOCK}), FCNTL(F_SETLKW, {LOCK}), FCNTL(F_GETLK, {LOCK, sizeof(struct flock)}),
  FCNTL(F_OFD_SETLK, {LOCK}), FCNTL(F_OFD_SETLKW, {LOCK}),
  FCNTL(F_OFD_GETLK, {LOCK, sizeof(struct flock)}),
#define FUTEX(request, ...) {SYS_futex, request, {P, I, I, __VA_ARGS__}}
  FUTEX(FUTEX_WAIT, TIME), FUTEX(FUTEX_WAKE, _), FUTEX(FUTEX_WAIT_BITSET, TIME, _, I),
  FUTEX(FUTEX_WAKE_BITSET, _, _, I),
#define PRCTL(request, ...) {SYS_prctl, request, {I, __VA_ARGS__}}
  PRCTL(PR_SET_NAME, S), PRCTL(PR_GET_NAME, WRITES(16)), PRCTL(PR_SET_DUMPABLE, I),
  PRCTL(PR_GET_DUMPABLE, _), PRCTL(PR_SET_PDEATHSIG, I), PRCTL(PR_SET_NO_NEW_PRIVS, I),
  PRCTL(PR_CAPBSET_READ, I),
  {SYS_epoll_ctl, EPOLL_CTL_ADD, {I, I, I, {EVENT}}}, {SYS_epoll_ctl, EPOLL_CTL_DEL, {I, I, I}},
  {SYS_epoll_ctl, EPOLL_CTL_MOD, {I, I, I, {EVENT}}},
  {SYS_shmctl, IPC_RMID, {I, I}}, {SYS_shmctl, IPC_STAT, {I, I, GETS(shmid_ds)}},
  {SYS_semctl, IPC_RMID, {I, I, I}}, {SYS_semctl, GETVAL, {I, I, I}},
  {SYS_semctl, SETVAL, {I, I, I, I}},
};

static const char *const NAMES[] = {
#include "call-names.h"
};
// clang-format on

const char *call_name(uint64_t number) {
  return number < COUNT(NAMES) && NAMES[number] ? NAMES[number] : text("call %ld", number);
}

static bool request_of(uint64_t number, uint32_t *request) {
  switch (number) {
    case SYS_prctl: *request = given(0); return true;
    case SYS_futex: *request = given(1) & FUTEX_CMD_MASK; return true;
    case SYS_semctl: *request = given(2); return true;
    case SYS_ioctl:
    case SYS_fcntl:
    case SYS_epoll_ctl:
    case SYS_shmctl: *request = given(1); return true;
    default: return false;
  }
}

struct call describe_for_agent(uint64_t number) {
  struct call call = number < COUNT(TABLE) ? TABLE[number] : (struct call){0};

  // With EPOLL_CTL_DEL, a stray last argument only makes the agent decline.
  if (number == SYS_epoll_ctl) call.arguments[2].kind = INT, call.arguments[3].kind = EVENT;
  return call;
}

struct call describe_call(uint64_t number) {
  uint32_t request;

  if (number >= COUNT(TABLE) || !TABLE[number].name) {
    refuse("the system call %s cannot be replicated", call_name(number));
  }
  struct call call = TABLE[number];

  if (!request_of(number, &request)) return call;
  for (const struct request_row *row = REQUESTS; row < REQUESTS + COUNT(REQUESTS); row++) {
    if (row->call != (int)number || row->request != request) continue;
    for (int i = 0; i < 6; i++) call.arguments[i] = row->arguments[i];
    return call;
  }
  refuse("%s with the request %#x cannot be replicated", call.name, request);
}
