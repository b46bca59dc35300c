// SPDX-License-Identifier: MIT
// Relaxed monitoring: the monitor's side of agent/calls.c.
//
// A seccomp filter stops the leader at every call, except a harmless one that comes from the gate.
// So it is the kernel, and not the agent, that keeps a leader from making any other call unchecked.
#ifndef MVEE_RELAXED_H
#define MVEE_RELAXED_H

#include "monitor.h"

// filter.c. In the process that is to become the first leader. Its descendants inherit the filter.
void install_filter(void);

// Gives the agents the gate, and the calls that they may relay.
void start_relaying(void);
// All variants are stopped, and the calls that they may relay have changed.
void offer_calls(void);
// The monitor must see each call in which a thread could sleep, to give the others a turn.
void stop_relaying(void);

// All variants are at a call that could be relayed. Once that instruction has trapped often, this
// patches it, sends them back to it, and returns true.
bool hand_site_to_agent(void);
// From the first of these to the second, the gate declines every call.
void note_signal_due(void), note_call_in_lockstep(void);

// The leader is at the entry of a call. If its agent relays that, and each follower has proposed
// the same, this lets it go on.
void vouch_if_relayed(void);

// A follower's proposal differs from the one in the leader's answer. This says in what.
_Noreturn void diverge_after_call(struct variant *v, uint64_t number, uint64_t proposal,
                                  const uint8_t *answer);

// The leader has stopped with a signal.
void turn_back_at_gate(void);
// The variant has faulted. If that was in the gate's copy, this resumes it and returns true.
bool recover_in_gate(struct variant *v);

#endif
