// SPDX-License-Identifier: MIT
// What the monitor, the agent and the compiler pass agree on.
#ifndef MVEE_PROTOCOL_H
#define MVEE_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_VARIANTS 4
#define PAGE 4096ul

// A pointer to shared memory has this tag in its top bits, and nothing is ever mapped there.
#define TAG_SHIFT 44
#define SHARED_TAG 3
#define WINDOW_BYTES (1ul << 40)

// Offsets from a variant's base: the end of the monitor's own pages there, its heap, the end of its
// private memory, and the start of its window.
#define OWN_END (1ul << 22)
#define HEAP_AT (2ul << 34)
#define HEAP_BYTES (1ul << 33)
#define ZONE_BYTES (1ul << 41)
#define WINDOW_AT (2ul << TAG_SHIFT)

#define NEUTRAL (1ul << 62)

// Equal for equivalent pointers, and never for a pointer that only one variant can use.
static inline uint64_t neutral_from(uint64_t base, uint64_t pointer) {
  const uint64_t offset = pointer - base;

  return offset < ZONE_BYTES || offset - WINDOW_AT < WINDOW_BYTES ? offset | NEUTRAL : pointer;
}

// If a program hashes pointers, it frees blocks in another order in each variant, and so gets other
// blocks from malloc. Their offsets then differ by a multiple of its alignment, which is the drift.
#define DRIFT_UNIT 16

static inline bool may_be_one_block(uint64_t offset, uint64_t other) {
  return offset - HEAP_AT < HEAP_BYTES && other - HEAP_AT < HEAP_BYTES &&
         (offset - other) % DRIFT_UNIT == 0;
}

// As neutral_from(), for a system call's buffer. It may be anywhere in the program's own memory.
static inline uint64_t neutral_buffer(uint64_t base, uint64_t pointer) {
  return pointer - base - OWN_END < ZONE_BYTES - OWN_END ? NEUTRAL | OWN_END
                                                         : neutral_from(base, pointer);
}

static inline bool is_shared(uint64_t address) { return address >> TAG_SHIFT == SHARED_TAG; }

// The widest operand of one instruction.
#define MAX_OPERAND 64
// Longer accesses are replicated in pieces, each within one page of shared memory.
#define PIECE PAGE

static inline uint64_t piece_at(uint64_t address, uint64_t bytes) {
  const uint64_t room = PIECE - address % PIECE;

  return bytes < room ? bytes : room;
}

enum action { READ = 1, WRITE = 2, UPDATE = READ | WRITE, OUTCOME = 4, PROPOSAL = 5, RESULT = 6 };

// What an update does to the old value, if that is known without running it.
// COUNTS adds a constant, and nothing looks at the old value or the new. So no variant reads it.
enum effect { ANY_EFFECT, ADDS, REPLACES, COUNTS };

// An access's action and size in one word, to which an update adds its effect.
#define HOW(action, bytes) ((uint32_t)(action) << 16 | (uint32_t)(bytes))
#define WITH_EFFECT(effect) ((uint32_t)(effect) << 24)
#define HOW_EFFECT(how) ((how) >> 24)
#define HOW_ACTION(how) ((how) >> 16 & 0xff)
#define HOW_BYTES(how) ((how) & 0xffff)

// Which aligned words of a piece are pointers, and so differ between variants.
struct marks {
  bool has_drift;
  uint64_t bits[PIECE / 8 / 64];
  // For each word that is marked, if `has_drift`. It is in DRIFT_UNITs, by follower from 0.
  struct drift {
    int32_t of[MAX_VARIANTS - 1];
  } drifts[PIECE / 8];
};

// One message from a variant's agent. A short one takes a single cache line.
struct __attribute__((aligned(64))) slot {
  // Stored last: how many messages the variant has posted, with this one.
  uint64_t posted;
  // The number of the access, which all variants count alike, and its place in the window.
  uint64_t access, offset;
  uint32_t how, has_marks;
  uint8_t bytes[PIECE];
  struct marks marks;
};

#define SLOTS 64

// Only its own variant writes to it.
struct outbox {
  __attribute__((aligned(64))) uint64_t accesses;
  // How many messages it has taken from each other variant.
  __attribute__((aligned(64))) uint64_t taken[MAX_VARIANTS];
  struct slot slots[SLOTS];
};

// The replication buffer of one set of variants.
struct buffer {
  // Set while the monitor holds an agent that waits. Who makes progress then calls AGENT_WAKE.
  uint32_t sleepers;
  // What each variant's pointers are above the leader's.
  uint64_t distance[MAX_VARIANTS];
  struct outbox from[MAX_VARIANTS];
};

// A view of the real shared memory. Only the leader and the monitor have one.
struct memory {
  // Both are indexed by the offset in the window. `shadow` is NULL if that option is off.
  uint8_t *real, *shadow;
  // Keeps memory and shadow in step among forked workers.
  struct shadow_lock {
    // An `owner`, or 0.
    uint32_t holder;
    // By this count, a reader that holds no lock can tell that nobody wrote meanwhile.
    uint32_t releases;
  } *lock;
  uint32_t owner;
  // The leader's.
  uint64_t base;
};

// Where a patched instruction finds its operand, and the agent's entries for patched code.
struct cell {
  uint8_t bytes[MAX_OPERAND];
  uint64_t address, how;
  uint64_t open, close, relay;
};

// The monitor fills this in, at the agent's greeting and again after a fork.
struct setup {
  struct buffer *buffer;
  struct cell *cell;
  struct memory memory;
  uint64_t window;
  // Variant 0 is the leader.
  uint32_t index, variants;
  // How many reads the leader may be ahead, and how often to poll before asking to sleep.
  uint32_t ahead, spins;
  // The bits of PKRU that close the buffer and the real memory, or 0.
  uint32_t guard;
  // Whether it takes accesses to shared memory. If not, it is there for system calls alone.
  bool takes_accesses;
};

// Requests to the monitor are system calls with this number, and one of these first.
#define SYS_MVEE 0x6d7665
enum request {
  AGENT_HELLO,     // struct setup *, and the cell's three entries
  AGENT_WAIT,      // until the word at this offset in the buffer is at least this value
  AGENT_WAKE,      //
  AGENT_DIVERGED,  // the other variant, its message's slot, and our offset, HOW and data
};

#endif
