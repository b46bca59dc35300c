// SPDX-License-Identifier: MIT
// The host's system calls that take a path, and the registers that hold their arguments.
#pragma once

#include <linux/audit.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define ARGUMENT_COUNT 6

#if defined(__x86_64__)
#define HOST_ARCH AUDIT_ARCH_X86_64
#define CALL_NUMBER(registers) (registers).orig_rax
#define STACK_POINTER(registers) (registers).rsp
#define RESULT(registers) (registers).rax
static unsigned long long *argument(struct user_regs_struct *of, int index) {
  return (unsigned long long *[]){&of->rdi, &of->rsi, &of->rdx, &of->r10, &of->r8, &of->r9}[index];
}
#elif defined(__aarch64__)
#define HOST_ARCH AUDIT_ARCH_AARCH64
#define CALL_NUMBER(registers) (registers).regs[8]
#define STACK_POINTER(registers) (registers).sp
#define RESULT(registers) (registers).regs[0]
static unsigned long long *argument(struct user_regs_struct *of, int index) {
  return &of->regs[index];
}
#else
#error "The host must be x86-64 or AArch64."
#endif

// Linux 6.6 added it, with this number on every architecture. Older headers lack it.
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

// The letters are those of Use in tracer.py.
enum use {
  LOOK = 'l',
  READ = 'r',
  ALTER = 'a',
  WRITE = 'w',
  CREATE = 'c',
  REMOVE = 'x',
  MOVE = 'm',
  LIST = 'd',
  LINK_TO = 't',
  // READ or WRITE, as the flags in the argument after the path say.
  BY_FLAGS,
};

#define NONE (-1)

// A call that takes two paths has two rows.
static const struct call {
  long number;
  enum use use;
  // Which arguments hold the descriptor of the folder, and the path.
  int folder, path;
} calls[] = {
    {SYS_openat, BY_FLAGS, 0, 1},
    {SYS_openat2, READ, 0, 1},
    {SYS_execve, READ, NONE, 0},
    {SYS_execveat, READ, 0, 1},
    {SYS_getdents64, LIST, 0, NONE},
    {SYS_newfstatat, LOOK, 0, 1},
    {SYS_statx, LOOK, 0, 1},
    {SYS_statfs, LOOK, NONE, 0},
    {SYS_faccessat, LOOK, 0, 1},
    {SYS_faccessat2, LOOK, 0, 1},
    {SYS_readlinkat, LOOK, 0, 1},
    {SYS_chdir, LOOK, NONE, 0},
    {SYS_getxattr, LOOK, NONE, 0},
    {SYS_lgetxattr, LOOK, NONE, 0},
    {SYS_listxattr, LOOK, NONE, 0},
    {SYS_llistxattr, LOOK, NONE, 0},
    // The rest change something.
    {SYS_fchmodat, ALTER, 0, 1},
    {SYS_fchmodat2, ALTER, 0, 1},
    {SYS_fchownat, ALTER, 0, 1},
    {SYS_utimensat, ALTER, 0, 1},
    {SYS_setxattr, ALTER, NONE, 0},
    {SYS_lsetxattr, ALTER, NONE, 0},
    {SYS_removexattr, ALTER, NONE, 0},
    {SYS_lremovexattr, ALTER, NONE, 0},
    {SYS_truncate, WRITE, NONE, 0},
    {SYS_mkdirat, CREATE, 0, 1},
    {SYS_mknodat, CREATE, 0, 1},
    {SYS_unlinkat, REMOVE, 0, 1},
    {SYS_linkat, ALTER, 0, 1},
    {SYS_linkat, CREATE, 2, 3},
    {SYS_symlinkat, LINK_TO, NONE, 0},
    {SYS_symlinkat, CREATE, 1, 2},
    {SYS_renameat, MOVE, 0, 1},
    {SYS_renameat, REMOVE, 2, 3},
    {SYS_renameat2, MOVE, 0, 1},
    {SYS_renameat2, REMOVE, 2, 3},
// Newer architectures have only the forms above.
#ifdef SYS_open
    {SYS_open, BY_FLAGS, NONE, 0},
    {SYS_creat, WRITE, NONE, 0},
    {SYS_getdents, LIST, 0, NONE},
    {SYS_stat, LOOK, NONE, 0},
    {SYS_lstat, LOOK, NONE, 0},
    {SYS_access, LOOK, NONE, 0},
    {SYS_readlink, LOOK, NONE, 0},
    {SYS_chmod, ALTER, NONE, 0},
    {SYS_chown, ALTER, NONE, 0},
    {SYS_lchown, ALTER, NONE, 0},
    {SYS_utime, ALTER, NONE, 0},
    {SYS_utimes, ALTER, NONE, 0},
    {SYS_futimesat, ALTER, 0, 1},
    {SYS_mkdir, CREATE, NONE, 0},
    {SYS_mknod, CREATE, NONE, 0},
    {SYS_rmdir, REMOVE, NONE, 0},
    {SYS_unlink, REMOVE, NONE, 0},
    {SYS_link, ALTER, NONE, 0},
    {SYS_link, CREATE, NONE, 1},
    {SYS_symlink, LINK_TO, NONE, 0},
    {SYS_symlink, CREATE, NONE, 1},
    {SYS_rename, MOVE, NONE, 0},
    {SYS_rename, REMOVE, NONE, 1},
#endif
};

#define CALL_COUNT (sizeof calls / sizeof *calls)
