// SPDX-License-Identifier: MIT
#include "relaxed.h"

#include <string.h>
#include <sys/mman.h>

#include "../common/relay.h"
#include "agents.h"
#include "arguments.h"
#include "heap.h"
#include "patch.h"
#include "profile.h"
#include "signals.h"
#include "threads.h"
#include "tracing.h"

#define RELAY_AT (CELL_AT + sizeof(struct cell))
#define FIELD_AT(name) (RELAY_AT + offsetof(struct relay, name))
// A patch costs about as much as this many calls in lockstep.
#define HOT 4

_Static_assert(RELAY_AT + sizeof(struct relay) <= SCRATCH_AT, "the relay fits the cell's page");

#define BYTES_OF(word) \
  (uint8_t)(word), (uint8_t)((word) >> 8), (uint8_t)((word) >> 16), (uint8_t)((word) >> 24)
// clang-format off
static const uint8_t GATE[] = {
  0x80, 0x3d, BYTES_OF(FIELD_AT(is_signal_due) - GATE_AT - 7), 0,  // GATE_CALL: cmpb $0, ...(%rip)
  0x75, 3,                                                         // jne GATE_DECLINES
  0x0f, 0x05,                                                      // syscall
  0xc3,                                                            // GATE_CALLED: ret
  0x48, 0xc7, 0xc0, BYTES_OF(DECLINED), 0xc3,                      // GATE_DECLINES: mov; ret
  0xf3, 0xa4,                                                      // GATE_COPY: rep movsb
  0xc3,                                                            // GATE_COPIED: ret
};
// clang-format on

static bool is_relaying, is_signal_due;
// Each follower's count at the last call that was vouched for. No proposal serves twice.
static uint64_t vouched[MAX_VARIANTS];

static void offer(const struct relay *relay) {
  FOR_VARIANTS(v) poke(v, v->base + RELAY_AT, relay, sizeof *relay);
  memset(vouched, 0, sizeof vouched);
}

static bool is_for_agent(uint64_t number, const struct call *call) {
  const bool has_data = number == SYS_epoll_ctl || number == SYS_epoll_wait;

  return call->flags & (HARMLESS | VOUCHED) && !(has_data && has_data_with_drift());
}

void offer_calls(void) {
  struct relay relay = {.is_signal_due = is_signal_due};

  if (!is_relaying) return;
  for (int number = 0, row = 0; number < CALL_NUMBERS; number++) {
    const struct call call = describe_for_agent(number);

    if (!is_for_agent(number, &call)) continue;
    if (++row == MAX_RELAYED) broken("the table has too many harmless calls");
    relay.row_of[number] = row;
    memcpy(relay.rows[row].arguments, call.arguments, sizeof call.arguments);
    relay.rows[row].may_lead = call.flags & LEADS;
  }
  offer(&relay);
}

void start_relaying(void) {
  if (!(is_relaying = options.relaxed && !has_threads())) return;
  FOR_VARIANTS(v) {
    poke_code(v, v->base + GATE_AT, GATE, sizeof GATE);
    must_in(v, SYS_mmap, v->base + NAMES_AT, NAME_COUNT * NAME_BYTES, PROT_READ,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
  }
  offer_calls();
}

void stop_relaying(void) {
  if (is_relaying) offer(&(struct relay){0});
  is_relaying = false;
}

bool hand_site_to_agent(void) {
  // Sites that share a counter are only patched sooner.
  static uint8_t traps[1021];
  const uint64_t site = site_of(leader) - SYSCALL_BYTES;

  if (!is_relaying || !has_agent() || !is_patchable(site)) return false;
  FOR_FOLLOWERS(v) {
    if (site_of(v) != site_of(leader)) return false;
  }
  if (++traps[site % COUNT(traps)] % HOT) return false;
  patch_call(site);
  FOR_VARIANTS(v) {
    v->regs.rip -= SYSCALL_BYTES, v->regs.rax = v->regs.orig_rax;
    resume(v, 0);
  }
  return true;
}

static void set_signal_due(bool is_due) {
  if (is_signal_due != is_due) poke(leader, leader->base + FIELD_AT(is_signal_due), &is_due, 1);
  is_signal_due = is_due;
}

void note_signal_due(void) { set_signal_due(options.relaxed); }

void note_call_in_lockstep(void) { set_signal_due(false); }

static void decline(void) {
  leader->regs.rip = leader->base + GATE_DECLINES;
  leader->regs.orig_rax = -1;
  trace(leader, PTRACE_SETREGS, 0, &leader->regs);
}

static void remember_name(void) {
  char name[NAME_BYTES] = "";

  if (leader->regs.orig_rax != SYS_openat || (uint32_t)given(2) & ~FLAGS_TO_READ) return;
  peek(leader, given(1), name, sizeof name);
  if (*name != '/' || !memchr(name, 0, sizeof name)) return;
  poke_code(leader, leader->base + place_of_name(name), name, strlen(name) + 1);
}

// The followers run on, but they wait in their agents. The leader cannot write what is read here.
void vouch_if_relayed(void) {
  const struct call call = describe_for_agent(leader->regs.orig_rax);
  struct user_regs_struct own[MAX_VARIANTS];

  if (!is_relaying || site_of(leader) != GATE_CALLED || !(call.flags & VOUCHED)) return;
  heed_others();
  FOR_FOLLOWERS(v) {
    struct proposed its = {0};

    peek(v, v->base + FIELD_AT(proposed), &its, sizeof its);
    if (its.number != leader->regs.orig_rax || its.count <= vouched[v->index]) {
      diverge("the leader calls %s, but variant %d has not proposed that", call.name, v->index);
    }
    vouched[v->index] = its.count;
    own[v->index] = v->regs;
    for (int i = 0; i < 6; i++) *argument(&v->regs, i) = its.arguments[i];
  }
  compare_arguments(&call);
  FOR_FOLLOWERS(v) v->regs = own[v->index];
  totals.calls++;
  opens_layout() ? decline() : remember_name();
  carry_on(leader, 0);
}

void diverge_after_call(struct variant *v, uint64_t number, uint64_t proposal,
                        const uint8_t *answer) {
  const struct call call = describe_for_agent(number);
  uint64_t leaders[6], followers[6] = {0};

  memcpy(leaders, answer + sizeof(struct answer) + sizeof number, sizeof leaders);
  peek(v, proposal + sizeof number, followers, sizeof followers);
  for (int i = 0, word = 0; i < 6; word += call.arguments[i++].kind != UNUSED) {
    if (call.arguments[i].kind == UNUSED || leaders[word] == followers[word]) continue;
    if (call.arguments[i].kind >= POINTER) {
      diverge("%s: argument %d is not a buffer of its own in both the leader and variant %d",
              call_name(number), i + 1, v->index);
    }
    diverge(ARGUMENT_DIFFERS, call_name(number), i + 1, "", leaders[word], followers[word],
            v->index);
  }
  diverge("%s: the bytes behind an argument differ between the leader and variant %d",
          call_name(number), v->index);
}

// A call that the signal has interrupted, or that has not begun, is then made again in lockstep.
void turn_back_at_gate(void) {
  if (!is_relaying) return;
  trace(leader, PTRACE_GETREGS, 0, &leader->regs);
  const uint64_t site = site_of(leader);

  if (site >= GATE_CALL && site < GATE_CALLED) decline();
  if (site == GATE_CALLED && is_interrupted(leader->regs.rax)) decline();
}

bool recover_in_gate(struct variant *v) {
  if (!is_relaying || site_of(v) != GATE_COPY) return false;
  v->regs.rip = v->base + GATE_COPIED;
  resume(v, 0);
  return true;
}
