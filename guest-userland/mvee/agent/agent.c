// SPDX-License-Identifier: MIT
// The leader posts what it read, and goes on. A follower posts what it would write, and goes on.
// The leader writes once every follower has posted the same, so nothing unchecked is ever stored.
//
// A variant takes signals, and changes its thread, only outside the agent. So nothing is
// re-entered.
#include "agent.h"

#include "../common/memory.h"
#include "messages.h"

struct setup mvee_setup;
uint64_t posted, accesses, surely_taken;
static struct proposal proposal;

long ask_monitor(enum request request, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e) {
  register uint64_t r10 __asm__("r10") = c, r8 __asm__("r8") = d, r9 __asm__("r9") = e;
  long result = SYS_MVEE;

  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"((long)request), "S"(a), "d"(b), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return result;
}

void copy_bytes(void *to, const void *from, size_t bytes) {
  size_t at = 0;

  if (bytes > MAX_OPERAND) return (void)libc.memmove(to, from, bytes);
  for (; at + 8 <= bytes; at += 8) *(word_t *)(to + at) = *(const word_t *)(from + at);
  for (; at < bytes; at++) ((uint8_t *)to)[at] = ((const uint8_t *)from)[at];
}

bool same_bytes(const void *a, const void *b, size_t bytes) {
  return bytes > MAX_OPERAND ? !libc.memcmp(a, b, bytes) : same_without_vectors(a, b, bytes);
}

// A trip to the monitor lets the holder run, if it needs this core.
void lock_is_busy(const struct memory *memory) {
  for (uint32_t i = 0; i < me->spins; i++) {
    if (!__atomic_load_n(&memory->lock->holder, __ATOMIC_RELAXED)) return;
    __builtin_ia32_pause();
  }
  ask_monitor(AGENT_WAKE, 0, 0, 0, 0, 0);
}

static inline uint64_t enter(const void *shared) {
  const uint64_t offset = (uint64_t)shared - me->window;

  // Another variant's pointer, or a wild one. The access faults as it would have without us.
  if (offset >= WINDOW_BYTES) (void)*(const volatile char *)shared;
  set_guard(false);
  own()->accesses = ++accesses;
  return offset;
}

static inline struct follower follower(uint32_t index) {
  return (struct follower){index, me->buffer->distance[index]};
}

static inline void replicate(void *to, uint64_t offset, uint32_t how) {
  const size_t bytes = HOW_BYTES(how);

  if (!me->index) {
    struct slot *slot = next_slot();

    // A follower that polls the slot takes its line away, so it is written at once and not read.
    const bool has_marks = fetch(&me->memory, offset, bytes, to, &slot->marks);

    copy_bytes(slot->bytes, to, bytes);
    slot->has_marks = has_marks;
    return post(offset, how);
  }
  const struct slot *slot = expect(0, offset, how);

  copy_bytes(to, slot->bytes, bytes);
  if (slot->has_marks) move_pointers(to, offset, bytes, &slot->marks, follower(me->index));
  done_with(0);
}

// Returns true in the leader, once all agree.
static inline bool vote(uint64_t offset, const void *from, uint32_t how) {
  if (me->index) {
    copy_bytes(next_slot()->bytes, from, HOW_BYTES(how));
    post(offset, how);
    return false;
  }
  propose(&proposal, offset, HOW_BYTES(how), from);
  for (uint32_t i = 1; i < me->variants; i++) {
    const struct slot *slot = expect(i, offset, how);

    if (!agrees(&me->memory, &proposal, slot->bytes, follower(i))) diverged(i, offset, how, from);
    done_with(i);
  }
  return true;
}

void agent_read(void *to, const void *shared, size_t bytes) {
  replicate(to, enter(shared), HOW(READ, bytes));
  set_guard(true);
}

void agent_write(void *shared, const void *from, size_t bytes) {
  if (vote(enter(shared), from, HOW(WRITE, bytes))) commit(&me->memory, &proposal);
  set_guard(true);
}

// The leader sends nothing back, so a follower does not fall behind it.
static void count(void *shared, const void *amount, size_t bytes) {
  if (vote(enter(shared), amount, HOW(UPDATE, bytes))) {
    add_proposed(&me->memory, &proposal);
  }
  set_guard(true);
}

// The access between mvee_open() and mvee_close().
static struct {
  __attribute__((aligned(16))) uint8_t old[16];
  void *shared;
  uint32_t how;
  // Of the last attempt at an update.
  enum outcome outcome;
} current;

static void update(const void *from, size_t bytes) {
  const uint64_t offset = enter(current.shared);

  if (vote(offset, from, HOW(WRITE, bytes))) {
    current.outcome = exchange(&me->memory, &proposal, current.old, HOW_EFFECT(current.how));
    copy_bytes(next_slot()->bytes, current.old, bytes);
    next_slot()->bytes[bytes] = current.outcome;
    post(offset, HOW(OUTCOME, bytes));
  } else {
    const struct slot *slot = expect(0, offset, HOW(OUTCOME, bytes));

    copy_bytes(current.old, slot->bytes, bytes);
    current.outcome = slot->bytes[bytes];
    done_with(0);
  }
  set_guard(true);
}

void *mvee_open(void *shared, uint32_t how) {
  current.shared = shared, current.how = how;
  if (!me->takes_accesses) return shared;
  if (HOW_ACTION(how) == READ) agent_read(me->cell->bytes, shared, HOW_BYTES(how));
  if (HOW_EFFECT(how) == COUNTS) {
    // The instruction then leaves its constant there.
    *(word_t *)me->cell->bytes = 0;
  } else if (HOW_ACTION(how) == UPDATE) {
    // Its read may be all of it that happens, and must not pass an earlier store.
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (current.outcome != APPLIED) agent_read(current.old, shared, HOW_BYTES(how));
    copy_bytes(me->cell->bytes, current.old, HOW_BYTES(how));
  }
  return me->cell->bytes;
}

bool mvee_close(void) {
  const size_t bytes = HOW_BYTES(current.how);

  if (!me->takes_accesses || HOW_ACTION(current.how) == READ) return true;
  if (HOW_ACTION(current.how) == WRITE) {
    agent_write(current.shared, me->cell->bytes, bytes);
    return true;
  }
  if (HOW_EFFECT(current.how) == COUNTS) {
    count(current.shared, me->cell->bytes, bytes);
    return true;
  }
  if (current.outcome == APPLIED) {
    current.outcome = DONE;
  } else {
    update(me->cell->bytes, bytes);
  }
  return current.outcome == DONE;
}
