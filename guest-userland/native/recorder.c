// SPDX-License-Identifier: MIT
// What a mark calls in a native run. The harness adds this code to a copy of the program, so it
// uses no library, needs no relocation, and changes no register.
#include <fcntl.h>
#include <limits.h>
#include <pinfold/marker.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "log.h"

// The harness writes the log's path over this text.
static volatile char path[PATH_MAX] = "the path of the log";
static struct log *log;

static inline long system_call(long number, long a, long b, long c, long d, long e) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;

  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

// If two threads race here, both mappings are of the same file.
static inline struct log *map_log(void) {
  long file = system_call(SYS_open, (long)path, O_RDWR | O_CLOEXEC, 0, 0, 0);
  long at = system_call(SYS_mmap, 0, LOG_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file);

  if (at < 0) __builtin_trap();
  system_call(SYS_close, file, 0, 0, 0, 0);
  return log = (struct log *)at;
}

// A region holds as little of this as it can: its end reads the time first, and its start last.
__attribute__((no_caller_saved_registers, section(".text.first"))) void record(
    unsigned long operation, const volatile char *text, unsigned long length) {
  const uint64_t ticks = operation == PINFOLD_MARK_END ? read_ticks() : 0;

  if (operation >= PINFOLD_MARK_USER_COUNT(0)) return;
  if (length > PINFOLD_VALUE_BYTES + PINFOLD_NAME_MAX) length = 0;

  struct log *to = log ?: map_log();
  const uint64_t bytes = sizeof(struct entry) + ((length + 7) & -8);
  const uint64_t offset = __atomic_fetch_add(&to->used_bytes, bytes, __ATOMIC_RELAXED);
  if (sizeof *to + offset + bytes > LOG_BYTES) return;

  struct entry *entry = (struct entry *)(to->entries + offset);
  for (unsigned long i = 0; i < length; i++) entry->text[i] = text[i];
  entry->length = length;
  entry->ticks = operation == PINFOLD_MARK_BEGIN ? read_ticks() : ticks;
  __atomic_store_n(&entry->operation, operation, __ATOMIC_RELEASE);
}
