// SPDX-License-Identifier: MIT
// The seccomp filter of a leader under relaxed monitoring.
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "../common/relay.h"
#include "calls.h"
#include "relaxed.h"
#include "tracing.h"

// A filter loads 32 bits at a time.
#define LOW(field) offsetof(struct seccomp_data, field)
#define HIGH(field) (LOW(field) + 4)
#define SETS (CALL_NUMBERS / 32)

static struct sock_filter filter[128], *end = filter;

static void add(uint16_t code, uint32_t value) {
  *end++ = (struct sock_filter)BPF_STMT(code, value);
}
static void load(size_t offset) { add(BPF_LD | BPF_W | BPF_ABS, offset); }
static void answer(uint32_t action) { add(BPF_RET | BPF_K, action); }

// What is added until end_if() runs only if the comparison holds.
static struct sock_filter *begin_if(uint16_t comparison, uint32_t value) {
  add(BPF_JMP | comparison | BPF_K, value);
  return end - 1;
}

static void end_if(struct sock_filter *jump) { jump->jf = end - jump - 1; }

static void stop_unless(uint16_t comparison, uint32_t value) {
  begin_if(comparison, value)->jt = 1;
  answer(SECCOMP_RET_TRACE);
}

static void require(size_t offset, uint32_t mask, uint32_t value) {
  load(offset);
  if (~mask) add(BPF_ALU | BPF_AND | BPF_K, mask);
  stop_unless(BPF_JEQ, value);
}

// Between two monitors, a forked child pauses in the gadget.
static void allow_pause(void) {
  load(LOW(instruction_pointer));
  struct sock_filter *jump = begin_if(BPF_JEQ, leader->base + GADGET_AT + SYSCALL_BYTES);

  require(LOW(nr), ~0u, SYS_pause);
  answer(SECCOMP_RET_ALLOW);
  end_if(jump);
}

// Each of the names begins with a slash, so the descriptor of a folder does not matter.
static void allow_known_names(void) {
  struct sock_filter *jump = begin_if(BPF_JEQ, SYS_openat);

  require(HIGH(args[1]), ~0u, (leader->base + NAMES_AT) >> 32);
  require(LOW(args[1]), ~((NAME_COUNT - 1) * NAME_BYTES), leader->base + NAMES_AT);
  require(LOW(args[2]), ~FLAGS_TO_READ, O_RDONLY);
  answer(SECCOMP_RET_ALLOW);
  end_if(jump);
}

// The filter runs at every call, so it looks up one bit, and does not compare with every number.
static void allow_harmless(void) {
  add(BPF_ALU | BPF_AND | BPF_K, 31);
  add(BPF_MISC | BPF_TAX, 0);
  load(LOW(nr));
  add(BPF_ALU | BPF_RSH | BPF_K, 5);
  for (int set = 0; set < SETS; set++) {
    uint32_t bits = 0;

    for (int i = 0; i < 32; i++) {
      if (describe_for_agent(32 * set + i).flags & HARMLESS) bits |= 1u << i;
    }
    if (!bits) continue;
    struct sock_filter *jump = begin_if(BPF_JEQ, set);

    add(BPF_LD | BPF_IMM, bits);
    add(BPF_ALU | BPF_RSH | BPF_X, 0);
    stop_unless(BPF_JSET, 1);
    answer(SECCOMP_RET_ALLOW);
    end_if(jump);
  }
}

void install_filter(void) {
  require(LOW(arch), ~0u, AUDIT_ARCH_X86_64);
  require(HIGH(instruction_pointer), ~0u, leader->base >> 32);
  allow_pause();
  stop_unless(BPF_JEQ, leader->base + GATE_CALLED);
  load(LOW(nr));
  allow_known_names();
  allow_harmless();
  answer(SECCOMP_RET_TRACE);

  must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){end - filter, filter}),
       "cannot install a seccomp filter");
}
