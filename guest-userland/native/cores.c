// SPDX-License-Identifier: MIT
// In a native run, shows a program only the cores that it was given, as a guest would.
// The linker's --wrap sends the program's calls here.
#include <sched.h>
#include <unistd.h>

long __real_sysconf(int name);

static cpu_set_t given;

__attribute__((constructor(101))) static void note_cores(void) {
  sched_getaffinity(0, sizeof given, &given);
}

int __wrap_get_nprocs(void) { return CPU_COUNT(&given); }

long __wrap_sysconf(int name) {
  if (name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF) return CPU_COUNT(&given);
  return __real_sysconf(name);
}
