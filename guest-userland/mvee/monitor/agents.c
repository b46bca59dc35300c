// SPDX-License-Identifier: MIT
// The variants can write to the buffer, so the monitor takes no address or length from it on trust.
#include "agents.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "access.h"
#include "arguments.h"
#include "mappings.h"
#include "patch.h"
#include "profile.h"
#include "relaxed.h"
#include "tracing.h"

#define BUFFERS (5ul << TAG_SHIFT)
#define BUFFER_SPACING (1ul << 40)
#define BUFFER_BYTES round_to_page(sizeof(struct buffer))
// To wake a sleeper, an agent makes a trip to the monitor. The polls must outlast that trip, even
// at 40 cycles for a PAUSE. Otherwise the woken one goes back to sleep, and so on for every access.
#define SPINS 2000

static struct buffer *buffer;
static uint64_t places[MAX_VARIANTS];
// The leader's struct setup.
static uint64_t setup_at;
// As they were at the last rendezvous, and at the last fork.
static uint64_t accesses, taken[MAX_VARIANTS][MAX_VARIANTS];

bool has_agent(void) { return buffer; }

void forget_agent(void) {
  stop_relaying();
  if (buffer) munmap(buffer, BUFFER_BYTES);
  buffer = NULL;
  accesses = 0;
  memset(taken, 0, sizeof taken);
}

static void set_up(void) {
  buffer = map_in_all(places, BUFFER_BYTES);
  FOR_VARIANTS(v) {
    const struct setup setup = {
        .buffer = (struct buffer *)places[v->index],
        .cell = (struct cell *)(v->base + CELL_AT),
        .memory = v == leader ? leaders_view : (struct memory){0},
        .window = v->base + WINDOW_AT,
        .index = v->index,
        .variants = options.variants,
        .ahead = options.ahead,
        // On a shared core, the variant that an agent waits for cannot run until it sleeps.
        .spins = variants_have_own_cores() ? SPINS : 0,
        .guard = guard_key() ? 3u << 2 * guard_key() : 0,
        .takes_accesses = options.handling != BY_FAULT,
    };

    buffer->distance[v->index] = v->base - leader->base;
    buffer->from[v->index].accesses = accesses;
    memcpy(buffer->from[v->index].taken, taken[v->index], sizeof *taken);
    poke(v, counterpart(v, setup_at), &setup, sizeof setup);
  }
  start_relaying();
}

void on_hello(void) {
  const bool welcome = wants_agent() && !buffer;

  FOR_VARIANTS(v) {
    const uint64_t entries[] = {v->regs.rdx, v->regs.r10, v->regs.r8};

    for (int i = 0; i < 5; i++) {
      if (!equivalent(v, *argument(&v->regs, i), given(i))) disagree(v);
    }
    if (!welcome) continue;
    places[v->index] =
        BUFFERS + v->index * BUFFER_SPACING + (random_word() % (BUFFER_SPACING / 2) & -PAGE);
    poke(v, v->base + CELL_AT + offsetof(struct cell, open), entries, sizeof entries);
  }
  if (welcome) {
    setup_at = given(1);
    set_up();
    patch_known_sites();
  }
  FOR_VARIANTS(v) {
    v->regs.rax = welcome ? 0 : -ENOSYS;
    resume(v, 0);
  }
}

void save_agent(void) {
  FOR_VARIANTS(v) {
    if (buffer) memcpy(taken[v->index], buffer->from[v->index].taken, sizeof *taken);
  }
}

void inherit_agent(void) {
  if (!buffer) return;
  munmap(buffer, BUFFER_BYTES);
  set_up();
}

static const char *describe(uint64_t offset, uint32_t how) {
  static const char *const verbs[] = {"?", "reads", "writes", "updates", "has updated"};

  if (HOW_ACTION(how) >= PROPOSAL) return text("calls %s", call_name(offset));
  return text("%s %u bytes of shared memory at %#lx", verbs[HOW_ACTION(how) % COUNT(verbs)],
              HOW_BYTES(how), offset);
}

// The arguments are AGENT_DIVERGED's.
static _Noreturn void agent_diverged(struct variant *v) {
  const struct variant *other = &variants[v->regs.rsi % options.variants];
  const struct slot *slot = &buffer->from[other->index].slots[v->regs.rdx % SLOTS];
  const uint64_t offset = v->regs.r10, how = v->regs.r8;
  uint8_t proposed[PIECE];

  if (how == HOW(RESULT, 0) && HOW_ACTION(slot->how) == RESULT && slot->offset == offset) {
    if (v->regs.r9) diverge_after_call(v, offset, v->regs.r9, slot->bytes);
    diverge(OUTPUT_NOT_TAKEN, call_name(offset), v->index);
  }
  if (v == leader && slot->offset == offset && slot->how == how && HOW_BYTES(how) <= PIECE &&
      peek(v, v->regs.r9, proposed, HOW_BYTES(how)) == HOW_BYTES(how)) {
    diverge("the agents would write %s",
            describe_difference(other, offset, proposed, slot->bytes, HOW_BYTES(how)));
  }
  diverge("variant %d's agent %s in access %lu, but variant %d's %s in access %lu", v->index,
          describe(offset, how), buffer->from[v->index].accesses, other->index,
          describe(slot->offset, slot->how), slot->access);
}

void on_request(struct variant *v) {
  if (!buffer || v->regs.rdi == AGENT_HELLO) return;
  if (v->regs.rdi == AGENT_DIVERGED) agent_diverged(v);
  if (v->regs.rdi == AGENT_WAIT && v->regs.rsi <= sizeof *buffer - 8) {
    v->state = IN_AGENT;
    totals.sleeps++;
  } else {
    resume(v, 0);
  }
}

// The flag goes up before the last look, so a later message is sure to be followed by a stop.
bool wake_agents(void) {
  bool woke = false, asleep = false;

  FOR_VARIANTS(v) {
    if (v->state != IN_AGENT) continue;
    __atomic_store_n(&buffer->sleepers, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n((uint64_t *)((char *)buffer + (v->regs.rsi & -8)), __ATOMIC_SEQ_CST) >=
        v->regs.rdx) {
      resume(v, 0);
      woke = true;
    } else {
      asleep = true;
    }
  }
  if (woke && !asleep) __atomic_store_n(&buffer->sleepers, 0, __ATOMIC_SEQ_CST);
  return woke;
}

const char *describe_wait(const struct variant *v) {
  if (options.relaxed)
    return "waits in its agent, at another call or at an access to shared memory";
  return text("waits in its agent, at access %lu to shared memory",
              buffer->from[v->index].accesses);
}

void compare_agents(void) {
  if (!buffer) return;
  const uint64_t leaders = buffer->from[0].accesses;

  FOR_FOLLOWERS(v) {
    const struct outbox *its = &buffer->from[v->index];
    const uint64_t read = buffer->from[0].taken[v->index];

    if (its->accesses != leaders) {
      diverge("the leader's agent has made %lu accesses to shared memory, and variant %d's %lu",
              leaders, v->index, its->accesses);
    }
    // One has read where the other has written, and neither had to wait for that.
    if (its->slots[read % SLOTS].posted > read) {
      const struct slot *slot = &its->slots[read % SLOTS];

      diverge("variant %d's agent %s, and the leader's does not", v->index,
              describe(slot->offset, slot->how));
    }
  }
  totals.by_agent += leaders - accesses;
  accesses = leaders;
}
