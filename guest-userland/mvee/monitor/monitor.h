// SPDX-License-Identifier: MIT
// A monitor is a process that traces one process of the program, in all its variants. When the
// program forks, so does the monitor: its globals are the state of one such set. Those that are
// PER_THREAD are of the one thread whose turn it is: see threads.h.
#ifndef MVEE_MONITOR_H
#define MVEE_MONITOR_H

#include <signal.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/user.h>

#include "../common/protocol.h"

// Every variant has the same layout, above a secret base of its own. These are offsets from it.
// The heap lies between the program and the stack.
#define OWN_AT 0ul
#define PROGRAM_AT (1ul << 34)
#define STACK_END (3ul << 34)
#define LOADER_AT (4ul << 34)
#define MAPPINGS_AT (5ul << 34)
#define MAPPINGS_END (1ul << 40)

// The monitor's own pages in a variant: a system call instruction, the trampolines of patched
// sites, their cell, room for the arguments of the calls that the monitor makes there, and the
// names in relay.h.
#define GADGET_AT OWN_AT
#define TRAMPOLINES_AT (OWN_AT + PAGE)
#define CELL_AT (OWN_AT + (1ul << 20))
#define SCRATCH_AT (CELL_AT + PAGE)
#define SCRATCH_END (SCRATCH_AT + 8 * PAGE)

// Exit statuses of our own. A shell has 126 and up.
enum { EXIT_DIVERGED = 121, EXIT_REFUSED = 122, EXIT_BROKEN = 123 };

enum handling { BY_FAULT, WRAPPED, GUARDED };

extern struct options {
  int variants;
  enum handling handling;
  bool relaxed, shadow, patch;
  unsigned ahead, patience_seconds;
  const char *agent, *sites;
  // Where the profile goes, or -1.
  int log;
} options;

// In memory that all monitors share.
extern struct common {
  pid_t supervisor, first_leader;
  int first_status;
  // The last leader to signal a whole group, of which the supervisor may be a member.
  pid_t group_sender;
  // One of our own exit statuses, once any monitor has stopped the program.
  int stopped;
  // No offset in the window is used twice, so that forked workers can share one shadow.
  uint64_t window_used;
} *common;

// Where a variant is. In all states but the first, it is stopped and `regs` is valid.
enum state {
  RUNNING,
  AT_CALL,
  AT_ACCESS,  // to shared memory
  AT_CLOCK,   // rdtsc or rdtscp
  AT_FAULT,   // any other synchronous signal
  IN_AGENT,   // which waits for another variant's
  PROBED,     // by catch_spinning()
};

struct variant {
  // Its thread, and that thread's process.
  pid_t pid, process;
  int index;
  uint64_t base, key;
  enum state state;
  struct user_regs_struct regs;
  // Of the last signal that stopped it.
  siginfo_t signal;
  // Stopped at the entry of a system call, so the next such stop is the exit.
  bool entered;
  // False from execve until it has the monitor's own pages.
  bool has_gadget;
};

#define PER_THREAD __attribute__((section("per_thread")))

extern struct variant variants[MAX_VARIANTS];
#define leader (&variants[0])
#define FOR_VARIANTS(v) for (struct variant *v = variants; v < variants + options.variants; v++)
#define FOR_FOLLOWERS(v) \
  for (struct variant *v = variants + 1; v < variants + options.variants; v++)

static inline uint64_t neutral(const struct variant *v, uint64_t pointer) {
  return neutral_from(v->base, pointer);
}

static inline bool equivalent(const struct variant *v, uint64_t its, uint64_t leaders) {
  return neutral(v, its) == neutral(leader, leaders);
}

// The same, but pointers into the heap may have a drift.
static inline bool is_one_block(const struct variant *v, uint64_t its, uint64_t leaders) {
  return equivalent(v, its, leaders) || may_be_one_block(its - v->base, leaders - leader->base);
}

// The variant's counterpart of a word, if that is one of the leader's pointers.
static inline uint64_t counterpart(const struct variant *v, uint64_t leaders) {
  return neutral(leader, leaders) == leaders ? leaders : leaders - leader->base + v->base;
}

// Where it stands, as an offset from the leader's base. Code that cannot be moved is outside the
// zone.
static inline uint64_t site_of(const struct variant *v) {
  return v->regs.rip - (v->regs.rip - v->base < ZONE_BYTES ? v : leader)->base;
}

static inline bool wants_agent(void) { return options.handling != BY_FAULT || options.relaxed; }

static inline uint64_t round_to_page(uint64_t bytes) { return (bytes + PAGE - 1) & -PAGE; }

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PRINTS __attribute__((format(printf, 1, 2)))

// stop.c. Each kills every variant of every process.
_Noreturn PRINTS void diverge(const char *format, ...);
_Noreturn PRINTS void refuse(const char *format, ...);
_Noreturn PRINTS void broken(const char *format, ...);
// Does not return once another monitor has stopped the program.
void heed_others(void);
// The variant has ended with this wait status, and this monitor ends too.
_Noreturn void ended(struct variant *v, int status);
// For the monitor's own calls, which set errno.
long must(long result, const char *what);
uint64_t random_word(void);

// rendezvous.c
_Noreturn void watch(void);
// Diverges, saying where this follower is and where the leader is.
_Noreturn void disagree(const struct variant *v);

// cores.c
void deal_out_cores(void);
bool variants_have_own_cores(void);

// layout.c
void choose_bases(void);
// All variants have just come out of execve.
void lay_out(void);
// Whether all of this is in a program that is not position-independent, and so was not moved.
bool is_in_fixed_program(uint64_t address, uint64_t bytes);

// temporary_names.c. The range is the leader's, and has just been mapped from a file as code.
void mend_temporary_names(uint64_t address, uint64_t bytes);

#endif
