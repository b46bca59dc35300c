// SPDX-License-Identifier: MIT
// Private memory. The monitor chooses every address, at the same offset in each variant's zone.
#include "mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "arguments.h"
#include "heap.h"
#include "profile.h"
#include "tracing.h"

// Between two mappings. It leaves patch.c room for jumps, and keeps large ones aligned alike.
#define GAP (16 * PAGE)
// After a library. The bytes that follow a system call in glibc make a jump of 4 MiB or 20 MiB.
#define LIBRARY_GAP (32ul << 20)

// An offset in the zone. It only moves on, so that a freed address is not soon valid again.
static uint64_t next;

void forget_mappings(void) {
  forget_heap();
  next = MAPPINGS_AT;
  forget_shared();
}

static uint64_t offset_of(uint64_t pointer, uint64_t bytes) {
  const uint64_t offset = pointer - leader->base;

  if (is_in_fixed_program(pointer, bytes)) return offset;
  if (offset < OWN_END || offset > ZONE_BYTES || bytes > ZONE_BYTES - offset) {
    refuse("%s at the fixed address %#lx, which would be the same in every variant",
           call_name(leader->regs.orig_rax), pointer);
  }
  return offset;
}

// Maps in the leader at the next free place.
static long map_somewhere(uint64_t bytes, int protection, int flags, int file, uint64_t position) {
  for (int laps = 0; laps < 2 && bytes < MAPPINGS_END - MAPPINGS_AT;) {
    if (next + bytes > MAPPINGS_END) next = MAPPINGS_AT, laps++;
    const long result = call_in(leader, SYS_mmap, leader->base + next, bytes, protection,
                                flags | MAP_FIXED_NOREPLACE, file, position);

    if (is_error(result) && result != -EEXIST) return result;
    next += round_to_page(bytes) + (result == -EEXIST ? 256 * GAP : GAP);
    // The loader gives this flag, which means nothing to the kernel.
    if (flags & MAP_DENYWRITE) next += LIBRARY_GAP;
    if (result != -EEXIST) return result;
  }
  return -ENOMEM;
}

// The processor can read whatever it can write, and so must peek().
static int readable(int protection) {
  return protection & PROT_WRITE ? protection | PROT_READ : protection;
}

void on_mmap(void) {
  const uint64_t bytes = given(1), position = given(5);
  const int protection = readable(given(2)), flags = given(3), file = given(4);
  const bool fixed = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE);

  if (flags & MAP_32BIT) refuse("mmap with MAP_32BIT");
  if (flags & MAP_SHARED) {
    if (fixed) refuse("mmap of shared memory at a fixed address");
    return finish(map_shared(bytes, protection, flags, file, position));
  }
  if (fixed) forget_code(offset_of(given(0), bytes), bytes);
  const long result =
      fixed ? call_in(leader, SYS_mmap, given(0), bytes, protection, flags, file, position)
            : map_somewhere(bytes, protection, flags, file, position);

  FOR_FOLLOWERS(v) {
    if (is_error(result)) break;
    const long own = flags & MAP_ANONYMOUS ? -1 : reopen(v, file, O_RDONLY);

    must_in(v, SYS_mmap, counterpart(v, result), bytes, protection, flags | MAP_FIXED, own,
            position);
    if (own >= 0) call_in(v, SYS_close, own);
  }
  if (!is_error(result) && protection & PROT_EXEC && !(flags & MAP_ANONYMOUS)) {
    mend_temporary_names(result, bytes);
  }
  finish(result);
}

void on_munmap(void) {
  if (is_shared(given(0))) return finish(unmap_shared(given(0), given(1)));
  if (given(0)) forget_code(offset_of(given(0), given(1)), given(1));
  in_each();
}

void on_mprotect(void) {
  if (is_shared(given(0))) return finish(protect_shared(given(0), given(1), given(2)));
  if (given(0)) offset_of(given(0), given(1));
  const int protection = readable(given(2));

  if (protection == (int)given(2)) return in_each();
  // One that fails may still have changed a part of the range.
  FOR_VARIANTS(v) {
    v->regs.rax = call_in(v, SYS_mprotect, v->regs.rdi, given(1), protection);
    compare_result(v);
  }
  finish(leader->regs.rax);
}

// Which pages are resident differs between variants, so all get the leader's answer.
void on_mincore(void) {
  refuse_shared(given(0)), refuse_shared(given(2));
  const long result = leader_calls();

  if (!result) replicate_argument(2, round_to_page(given(1)) / PAGE);
  finish(result);
}

void on_mremap(void) {
  const uint64_t old_bytes = given(1), bytes = given(2);

  if (is_shared(given(0))) refuse("mremap of shared memory");
  if (given(3) & ~MREMAP_MAYMOVE) refuse("mremap with the flags %#lx", given(3));
  const uint64_t old = offset_of(given(0), old_bytes);
  long result = call_in(leader, SYS_mremap, given(0), old_bytes, bytes, 0);

  // A follower must not fare differently.
  FOR_FOLLOWERS(v) {
    if (!is_error(result)) must_in(v, SYS_mremap, v->base + old, old_bytes, bytes, 0);
  }
  if (result != -ENOMEM || !given(3)) return finish(result);

  const long place = map_somewhere(bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (is_error(place)) return finish(place);
  FOR_VARIANTS(v) {
    result = call_in(v, SYS_mremap, v->base + old, old_bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                     counterpart(v, place));
    if (v == leader && is_error(result)) return finish(result);
    succeeded(result, SYS_mremap);
  }
  finish(place);
}

void on_advice(void) {
  if (!is_shared(given(0))) {
    if (given(0)) offset_of(given(0), given(1));
    return in_each();
  }
  const long result =
      call_in(leader, leader->regs.orig_rax, open_to_kernel(given(0)), given(1), given(2));

  close_to_kernel(given(0));
  finish(result);
}
