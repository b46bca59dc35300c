// SPDX-License-Identifier: MIT
#include "unprotected.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

#include "request.h"

#define SLOTS ((SMV_ARENA_END - SMV_ARENA_START) / SMV_SLOT_BYTES)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
// Rights lie in squares of a page each, so that a program with few ids touches one page.
#define SQUARE 64
// In a view's rights: they were given, and take the place of the domain's common ones.
#define GIVEN 0x80

_Static_assert(SMV_MAX_VIEWS == SMV_MAX_DOMAINS, "struct ids serves both");

struct ids {
  // No id from here on was ever taken.
  int end;
  bool taken[SMV_MAX_VIEWS];
};

static struct {
  uint8_t rights[SMV_MAX_VIEWS / SQUARE][SMV_MAX_DOMAINS / SQUARE][SQUARE][SQUARE];
  struct ids views, domains;
  uint8_t common[SMV_MAX_DOMAINS];
  // The domain of each slot of the arena.
  _Atomic uint16_t owners[SLOTS];
} *state;
// Of all that were ever taken. Slots are taken from the top down.
static atomic_size_t lowest_slot = SLOTS;

__thread int unprotected_view;

static bool exists(const struct ids *ids, unsigned long id) {
  return id < SMV_MAX_VIEWS && ids->taken[id];
}

static int take_id(struct ids *ids) {
  int id = 0;

  while (exists(ids, id)) id++;
  if (id == SMV_MAX_VIEWS) return smv_fail(ENOSPC);
  if (id == ids->end) ids->end++;
  ids->taken[id] = true;
  return id;
}

static uint8_t *given(int domain, int view) {
  return &state->rights[view / SQUARE][domain / SQUARE][view % SQUARE][domain % SQUARE];
}

static unsigned rights_of(int domain, int view) {
  if (*given(domain, view)) return *given(domain, view) & ~GIVEN;
  return view == SMV_MASTER ? SMV_MEMBER | SMV_RIGHTS : state->common[domain];
}

static long about_rights(enum smv_request what, long domain, long view, unsigned long edit) {
  if (!exists(&state->domains, domain)) return smv_fail(EINVAL);
  // The allocator asks this, and must not refuse what the baseline allows.
  if (what == SMV_GET && view == SMV_SELF) return SMV_MEMBER | SMV_RIGHTS;
  if (!exists(&state->views, view)) return smv_fail(EINVAL);

  unsigned rights = rights_of(domain, view);
  if (what == SMV_GET) return rights;
  if (what == SMV_JOIN) {
    rights |= SMV_MEMBER | edit;
  } else if (rights & SMV_MEMBER) {
    rights = what == SMV_LEAVE ? 0 : (rights & ~(edit >> 8)) | (edit & SMV_RIGHTS);
  } else {
    return smv_fail(EINVAL);
  }
  *given(domain, view) = GIVEN | rights;
  return what == SMV_CHANGE ? rights & SMV_RIGHTS : 0;
}

static size_t slot_of(uintptr_t address) { return (address - SMV_ARENA_START) / SMV_SLOT_BYTES; }

static char *address_of(size_t slot) { return (char *)SMV_ARENA_START + slot * SMV_SLOT_BYTES; }

static void set_owner(size_t first, size_t count, int domain) {
  while (count--) state->owners[first++] = domain;
}

// For a kernel that has no views, such as the host's, and for a process that has compartments.
static long map_by_hand(size_t bytes, bool guarded) {
  const size_t count = bytes / SMV_SLOT_BYTES;
  // Where the arena is the whole address space, what is free lies below the latest mapping.
  const size_t end = SMV_ARENA_START ? SLOTS : slot_of((uintptr_t)state);

  for (size_t slot = end, vacant = 0; slot-- > 1;) {
    vacant = state->owners[slot] ? 0 : vacant + 1;
    if (vacant < count) continue;
    char *start = address_of(slot);

    // Of two threads that want a slot, this lets one win.
    if (mmap(start, bytes, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != start)
      continue;
    if (!guarded || !mprotect(start, SMV_GUARD_BYTES, PROT_NONE)) return (long)start;
    munmap(start, bytes);
    break;
  }
  return smv_fail(ENOMEM);
}

static long map(int domain, size_t bytes, bool guarded) {
  long start = syscall(SYS_prctl, PR_SMV, (long)SMV_MAP_PLAIN, bytes, (long)guarded, 0L);

  if (start == -1 && errno != ENOMEM) start = map_by_hand(bytes, guarded);
  if (start == -1) return -1;

  const size_t slot = slot_of(start);
  set_owner(slot, bytes / SMV_SLOT_BYTES, domain);
  for (size_t low = lowest_slot; slot < low;) {
    atomic_compare_exchange_weak(&lowest_slot, &low, slot);
  }
  return start;
}

static int unmap(size_t first, size_t count) {
  set_owner(first, count, SMV_ORDINARY);
  return munmap(address_of(first), count * SMV_SLOT_BYTES);
}

static int create_domain(unsigned common) {
  const int domain = take_id(&state->domains);

  if (domain >= 0) state->common[domain] = common ? common | SMV_MEMBER : 0;
  return domain;
}

static int kill_domain(long domain) {
  if (domain == SMV_ORDINARY || !exists(&state->domains, domain)) return smv_fail(EINVAL);
  for (size_t slot = lowest_slot; slot < SLOTS; slot++) {
    if (state->owners[slot] == domain) unmap(slot, 1);
  }
  for (int view = 0; view < state->views.end; view++) *given(domain, view) = 0;
  state->domains.taken[domain] = false;
  return 0;
}

static int kill_view(long view) {
  if (view == SMV_MASTER || !exists(&state->views, view)) return smv_fail(EINVAL);
  for (int domain = 0; domain < state->domains.end; domain++) *given(domain, view) = 0;
  state->views.taken[view] = false;
  return 0;
}

static int init(unsigned common) {
  void *memory = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);

  if (memory == MAP_FAILED) return -1;
  state = memory;
  return create_domain(common) ?: take_id(&state->views);
}

long unprotected_request(enum smv_request what, long a, long b, long c) {
  if (!state) return what == SMV_INIT ? init(a) : smv_fail(EINVAL);

  switch (what) {
    case SMV_INIT: return smv_fail(EEXIST);
    case SMV_WHICH_VIEW: return unprotected_view;
    case SMV_WHICH_DOMAIN: return slot_of(a) < SLOTS ? state->owners[slot_of(a)] : SMV_ORDINARY;
    case SMV_MAP: return map(a, b, c);
    case SMV_UNMAP: return unmap(slot_of(a), b / SMV_SLOT_BYTES);
    case SMV_CREATE_VIEW: return take_id(&state->views);
    case SMV_KILL_VIEW: return kill_view(a);
    case SMV_CREATE_DOMAIN: return create_domain(a);
    case SMV_KILL_DOMAIN: return kill_domain(a);
    case SMV_GET:
    case SMV_JOIN:
    case SMV_LEAVE:
    case SMV_CHANGE: return about_rights(what, a, b, c);
    case SMV_BIND:
    case SMV_OPEN: return 0;
    case SMV_MAP_PLAIN: break;
  }
  return smv_fail(EINVAL);
}
