// SPDX-License-Identifier: MIT
// The one real access to shared memory, for the monitor and for the leader's agent.
//
// The variants' layouts differ by a constant, so one shadow serves them all. It holds the leader's
// pointer wherever the variants last stored equivalent pointers, and 0 elsewhere. A word that still
// equals its shadow is read back as each variant's own pointer. Any other word is input. A pointer
// into the heap may also have a drift, which the shadow keeps beside it.
#ifndef MVEE_MEMORY_H
#define MVEE_MEMORY_H

#include <stddef.h>

#include "protocol.h"

// Each user has its own, since the agent must often leave the vector registers alone.
void copy_bytes(void *to, const void *from, size_t bytes);
bool same_bytes(const void *a, const void *b, size_t bytes);
// Called while another process holds the lock.
void lock_is_busy(const struct memory *memory);

typedef uint64_t __attribute__((aligned(1), may_alias)) word_t;

// `at` is the position of each aligned word within the piece.
#define FOR_WORDS(at, offset, bytes) for (size_t at = -(offset) % 8; at + 8 <= (bytes); at += 8)

static inline bool is_marked(const struct marks *marks, size_t at) {
  return marks->bits[at / 512] >> at / 8 % 64 & 1;
}

// The first mark clears the others, so that a piece without pointers never touches them.
static inline void mark(struct marks *marks, bool *any, size_t at) {
  for (size_t i = 0; !*any && i < PIECE / 512; i++) marks->bits[i] = 0;
  *any = true;
  marks->bits[at / 512] |= 1ul << at / 8 % 64;
}

// The variant whose copy of a piece is meant, and what its pointers are above the leader's.
struct follower {
  uint32_t index;
  uint64_t distance;
};

static inline void move_pointers(uint8_t *data, uint64_t offset, size_t bytes,
                                 const struct marks *marks, struct follower to) {
  FOR_WORDS(at, offset, bytes) {
    if (!is_marked(marks, at)) continue;
    const int64_t drift = marks->has_drift ? marks->drifts[at / 8].of[to.index - 1] : 0;

    *(word_t *)(data + at) += to.distance + drift * DRIFT_UNIT;
  }
}

// What the leader is about to write, as the followers are compared with it one by one. It is too
// large for the program's stack.
struct proposal {
  uint64_t offset;
  size_t bytes;
  const uint8_t *data;
  bool compared, has_marks;
  struct marks marks;
};

static inline void propose(struct proposal *p, uint64_t offset, size_t bytes, const void *data) {
  p->offset = offset, p->bytes = bytes, p->data = data;
  p->compared = p->has_marks = p->marks.has_drift = false;
}

// Whether two words are one pointer, once the follower's is moved down by its distance.
static inline bool is_one_pointer(const struct memory *m, uint64_t leaders, uint64_t moved) {
  return leaders == moved || may_be_one_block(leaders - m->base, moved - m->base);
}

// With a shadow, a word may be a pointer in each variant. It must then be one in every follower.
static inline bool agrees(const struct memory *m, struct proposal *p, const uint8_t *theirs,
                          struct follower from) {
  const bool first = !p->compared;
  size_t checked = 0;

  p->compared = true;
  if (!p->has_marks && same_bytes(p->data, theirs, p->bytes)) return true;
  if (!m->shadow) return false;
  FOR_WORDS(at, p->offset, p->bytes) {
    const uint64_t ours = *(const word_t *)(p->data + at);
    const uint64_t moved = *(const word_t *)(theirs + at) - from.distance;
    const bool is_pointer = is_one_pointer(m, ours, moved);

    if (first && is_pointer) mark(&p->marks, &p->has_marks, at);
    if (!p->has_marks || !is_marked(&p->marks, at)) continue;
    if (!is_pointer || !same_bytes(p->data + checked, theirs + checked, at - checked)) return false;
    p->marks.drifts[at / 8].of[from.index - 1] = (int64_t)(moved - ours) / DRIFT_UNIT;
    p->marks.has_drift |= moved != ours;
    checked = at + 8;
  }
  return same_bytes(p->data + checked, theirs + checked, p->bytes - checked);
}

// Fewer bytes hold no pointer.
static inline bool needs_shadow(const struct memory *m, size_t bytes) {
  return m->shadow && bytes >= 8;
}

static inline bool lock_shadow(const struct memory *m, size_t bytes) {
  if (!needs_shadow(m, bytes)) return false;
  while (!__sync_bool_compare_and_swap(&m->lock->holder, 0, m->owner)) lock_is_busy(m);
  return true;
}

static inline void unlock_shadow(const struct memory *m) {
  __atomic_store_n(&m->lock->releases, m->lock->releases + 1, __ATOMIC_RELEASE);
  __atomic_store_n(&m->lock->holder, 0, __ATOMIC_RELEASE);
}

// The shadow has three parts: a word for each word, then a byte of flags for each page, and then a
// drift for each word. The flags say what the page has ever held, so that bulk data skips the rest.
#define DRIFTS_AT (WINDOW_BYTES + WINDOW_BYTES / PAGE)
#define SHADOW_BYTES (DRIFTS_AT + WINDOW_BYTES / 8 * sizeof(struct drift))
enum { HAD_POINTER = 1, HAD_DRIFT = 2 };

static inline uint8_t *page_flags(const struct memory *m, uint64_t offset) {
  return m->shadow + WINDOW_BYTES + offset / PAGE;
}

static inline uint8_t flags_of(const struct memory *m, uint64_t offset, size_t bytes) {
  return *page_flags(m, offset) | *page_flags(m, offset + bytes - 1);
}

static inline struct drift *drift_at(const struct memory *m, uint64_t offset) {
  return (struct drift *)(m->shadow + DRIFTS_AT) + offset / 8;
}

static inline bool holds_pointer(const struct memory *m, uint64_t offset) {
  return *page_flags(m, offset) && *(word_t *)(m->shadow + offset);
}

static inline void write_shadow(const struct memory *m, const struct proposal *p) {
  uint8_t flags = flags_of(m, p->offset, p->bytes);

  if (p->has_marks) {
    flags |= HAD_POINTER | (p->marks.has_drift ? HAD_DRIFT : 0);
    *page_flags(m, p->offset) = *page_flags(m, p->offset + p->bytes - 1) = flags;
  }
  if (!flags) return;
  FOR_WORDS(at, p->offset, p->bytes) {
    const bool pointer = p->has_marks && is_marked(&p->marks, at);

    *(word_t *)(m->shadow + p->offset + at) = pointer ? *(const word_t *)(p->data + at) : 0;
    if (pointer && flags & HAD_DRIFT) *drift_at(m, p->offset + at) = p->marks.drifts[at / 8];
  }
}

// With one instruction where the program would have used one, so that no value is torn.
static inline void move_once(void *to, const void *from, size_t bytes) {
  switch (bytes) {
    case 1: *(volatile uint8_t *)to = *(const volatile uint8_t *)from; break;
    case 2: *(volatile uint16_t *)to = *(const volatile uint16_t *)from; break;
    case 4: *(volatile uint32_t *)to = *(const volatile uint32_t *)from; break;
    case 8: *(volatile word_t *)to = *(const volatile word_t *)from; break;
    default: copy_bytes(to, from, bytes);
  }
}

static inline bool mark_pointers(const struct memory *m, uint64_t offset, size_t bytes,
                                 const uint8_t *data, struct marks *marks) {
  const uint8_t flags = flags_of(m, offset, bytes);
  bool any = false;

  if (!flags) return false;
  FOR_WORDS(at, offset, bytes) {
    const uint64_t pointer = *(word_t *)(m->shadow + offset + at);

    if (!pointer || pointer != *(const word_t *)(data + at)) continue;
    mark(marks, &any, at);
    if ((marks->has_drift = flags & HAD_DRIFT)) marks->drifts[at / 8] = *drift_at(m, offset + at);
  }
  return any;
}

// Returns whether it marked any pointers. It takes the lock only if a writer has got in its way:
// a locked instruction would wait until the last message had reached the other variant's core.
static inline bool fetch(const struct memory *m, uint64_t offset, size_t bytes, uint8_t *data,
                         struct marks *marks) {
  if (!needs_shadow(m, bytes)) return move_once(data, m->real + offset, bytes), false;

  for (bool locked = false;; locked = lock_shadow(m, bytes)) {
    const uint32_t releases = __atomic_load_n(&m->lock->releases, __ATOMIC_ACQUIRE);

    move_once(data, m->real + offset, bytes);
    const bool any = mark_pointers(m, offset, bytes, data, marks);

    if (locked) return unlock_shadow(m), any;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (!__atomic_load_n(&m->lock->holder, __ATOMIC_ACQUIRE) &&
        __atomic_load_n(&m->lock->releases, __ATOMIC_RELAXED) == releases) {
      return any;
    }
  }
}

static inline void commit(const struct memory *m, const struct proposal *p) {
  const bool locked = lock_shadow(m, p->bytes);

  move_once(m->real + p->offset, p->data, p->bytes);
  if (!locked) return;
  write_shadow(m, p);
  unlock_shadow(m);
}

static inline bool swap_if_equal(void *place, const void *old, const void *new, size_t bytes) {
#define SWAP(type) __sync_bool_compare_and_swap((type *)place, *(type *)old, *(type *)new)
  switch (bytes) {
    case 1: return SWAP(uint8_t);
    case 2: return SWAP(uint16_t);
    case 4: return SWAP(uint32_t);
    case 8: return SWAP(uint64_t);
    default: return SWAP(unsigned __int128);
  }
#undef SWAP
}

// Does to the memory what took `old` to `new`, and leaves in `old` what it really held.
static inline void apply(void *place, void *old, const void *new, size_t bytes,
                         enum effect effect) {
#define APPLY(type)                                                                                \
  *(type *)old = effect == ADDS ? __sync_fetch_and_add((type *)place, *(type *)new - *(type *)old) \
                                : __sync_lock_test_and_set((type *)place, *(type *)new)
  switch (bytes) {
    case 1: APPLY(uint8_t); break;
    case 2: APPLY(uint16_t); break;
    case 4: APPLY(uint32_t); break;
    default: APPLY(uint64_t);
  }
#undef APPLY
}

// Adds the proposed number, atomically. A pointer stays one.
static inline void add_proposed(const struct memory *m, const struct proposal *p) {
  const bool locked = lock_shadow(m, p->bytes);
  __attribute__((aligned(8))) uint8_t old[8] = {0};

  apply(m->real + p->offset, old, p->data, p->bytes, ADDS);
  if (!locked) return;
  if (p->offset % 8 == 0 && holds_pointer(m, p->offset)) {
    word_t *pointer = (word_t *)(m->shadow + p->offset);

    *pointer = *pointer == *(word_t *)old ? *pointer + *(const word_t *)p->data : 0;
  }
  unlock_shadow(m);
}

enum outcome {
  DONE,
  // Someone else got in between. Nothing is stored, and the update must start again.
  LOST,
  // The same, but it is stored. The instruction must run once more on `old`, for its registers.
  APPLIED,
};

// Commits atomically what the variants computed from `old`. Like the hardware's, an addition, a
// swap and a comparison that fails all get through, however busy another process keeps the word.
static inline enum outcome exchange(const struct memory *m, const struct proposal *p, void *old,
                                    enum effect effect) {
  const bool locked = lock_shadow(m, p->bytes);
  void *place = m->real + p->offset;
  enum outcome outcome = LOST;

  if (swap_if_equal(place, old, p->data, p->bytes)) {
    if (locked) write_shadow(m, p);
    outcome = DONE;
  } else if (p->bytes <= 8 && same_bytes(old, p->data, p->bytes)) {
    // It changes nothing, so it counts as made when `old` was read.
    outcome = DONE;
  } else if (effect && !p->has_marks && !(locked && holds_pointer(m, p->offset))) {
    apply(place, old, p->data, p->bytes, effect);
    outcome = APPLIED;
  }
  if (locked) unlock_shadow(m);
  return outcome;
}

#endif
