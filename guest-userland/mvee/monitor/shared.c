// SPDX-License-Identifier: MIT
// Shared memory. The program gets a pointer into its window, where nothing is mapped. The memory
// itself is at the same offset in the monitor's view, and in the leader's.
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "../common/memory.h"
#include "calls.h"
#include "mappings.h"
#include "tracing.h"

#define LEADERS_VIEW (4ul << TAG_SHIFT)
#define LEADERS_SHADOW (LEADERS_VIEW + (1ul << 43))
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define RESERVED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
// The lock is in a page behind the shadow.
#define SHADOW_FILE_BYTES (SHADOW_BYTES + PAGE)

struct memory own_view, leaders_view;
static int key;

// What the program has mapped, by offset in the window.
static struct range {
  uint64_t start, end;
  int protection;
} *ranges;
static size_t range_count;

void copy_bytes(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }
bool same_bytes(const void *a, const void *b, size_t bytes) { return !memcmp(a, b, bytes); }
void lock_is_busy(const struct memory *memory) { sched_yield(); }

bool has_shared_memory(void) { return range_count; }
int guard_key(void) { return key; }

void abandon_lock(void) {
  if (own_view.lock && own_view.lock->holder == own_view.owner) unlock_shadow(&own_view);
}

void inherit_mappings(void) { own_view.owner = leaders_view.owner = leader->pid; }

static void *mapped(void *result) {
  if (result == MAP_FAILED) broken("mmap: %m");
  return result;
}

static uint8_t *somewhere_above(uint64_t lowest) {
  return (uint8_t *)lowest + (random_word() % (1ul << 42) & -PAGE);
}

void forget_shared(void) {
  if (own_view.real) munmap(own_view.real, WINDOW_BYTES);
  if (own_view.shadow) munmap(own_view.shadow, SHADOW_FILE_BYTES);
  own_view = (struct memory){.real = mapped(mmap(NULL, WINDOW_BYTES, PROT_NONE, RESERVED, -1, 0))};
  leaders_view = (struct memory){.real = somewhere_above(LEADERS_VIEW)};
  own_view.base = leaders_view.base = leader->base;
  if (options.shadow) {
    leaders_view.shadow = somewhere_above(LEADERS_SHADOW);
    leaders_view.lock = (struct shadow_lock *)(leaders_view.shadow + SHADOW_BYTES);
  }
  inherit_mappings();
  range_count = 0;
  FOR_VARIANTS(v) {
    // Every variant is a new process, so all get the same.
    if (options.handling == GUARDED) key = call_in(v, SYS_pkey_alloc, 0, PKEY_DISABLE_ACCESS);
    if (is_error(key)) refuse("guarded handling needs a protection key, and this machine has none");
  }
}

static long new_file(size_t bytes) {
  const long file = call_in(leader, SYS_memfd_create, lend(leader, "mvee"), MFD_CLOEXEC);
  const long sized = is_error(file) ? file : call_in(leader, SYS_ftruncate, file, bytes);

  if (is_error(sized) && !is_error(file)) call_in(leader, SYS_close, file);
  return is_error(sized) ? sized : file;
}

void *map_in_all(const uint64_t places[MAX_VARIANTS], size_t bytes) {
  const int file = succeeded(new_file(bytes), SYS_memfd_create), own = borrow_descriptor(file);
  void *ours = mapped(mmap(NULL, bytes, READ_WRITE, MAP_SHARED, own, 0));

  FOR_VARIANTS(v) {
    if (!places[v->index]) continue;
    const int its = v == leader ? file : reopen(v, file, O_RDWR);

    must_in(v, SYS_mmap, places[v->index], bytes, READ_WRITE, MAP_SHARED | MAP_FIXED, its);
    if (key) must_in(v, SYS_pkey_mprotect, places[v->index], bytes, READ_WRITE, key);
    if (v != leader) call_in(v, SYS_close, its);
  }
  call_in(leader, SYS_close, file);
  close(own);
  return ours;
}

static uint64_t in_leader(uint64_t offset) { return (uint64_t)leaders_view.real + offset; }

// Without an agent nothing in the leader can reach the memory, except during a call that names it.
static long expose(const struct range *r, bool to_kernel) {
  const int protection = to_kernel || options.handling != BY_FAULT ? r->protection : PROT_NONE;

  return call_in(leader, key ? SYS_pkey_mprotect : SYS_mprotect, in_leader(r->start),
                 r->end - r->start, protection, to_kernel ? 0 : key);
}

static void add_range(struct range range) {
  if (!(ranges = reallocarray(ranges, range_count + 1, sizeof *ranges))) broken("out of memory");
  ranges[range_count++] = range;
}

static void cut_out(uint64_t start, uint64_t end) {
  for (size_t i = range_count; i--;) {
    const struct range r = ranges[i];

    if (r.end <= start || r.start >= end) continue;
    ranges[i] = ranges[--range_count];
    if (r.start < start) add_range((struct range){r.start, start, r.protection});
    if (r.end > end) add_range((struct range){end, r.end, r.protection});
  }
}

static uint64_t offset_of(uint64_t pointer) { return pointer - leader->base - WINDOW_AT; }

static const struct range *range_at(uint64_t pointer) {
  for (const struct range *r = ranges; r < ranges + range_count; r++) {
    if (offset_of(pointer) >= r->start && offset_of(pointer) < r->end) return r;
  }
  return NULL;
}

bool is_mapped(uint64_t offset) { return range_at(leader->base + WINDOW_AT + offset); }

// A page on either side stays empty.
static struct range new_range(uint64_t bytes, int protection) {
  if (protection & PROT_EXEC) refuse("shared memory that is executable");
  if (options.shadow && !own_view.shadow) {
    const uint64_t place = options.handling == BY_FAULT ? 0 : (uint64_t)leaders_view.shadow;

    own_view.shadow = map_in_all((uint64_t[MAX_VARIANTS]){place}, SHADOW_FILE_BYTES);
    own_view.lock = (struct shadow_lock *)(own_view.shadow + SHADOW_BYTES);
  }
  bytes = round_to_page(bytes);
  const uint64_t start = __sync_fetch_and_add(&common->window_used, bytes + PAGE) + PAGE;

  if (bytes >= WINDOW_BYTES || start + bytes >= WINDOW_BYTES) {
    refuse("over %lu GiB of shared mappings in one run", WINDOW_BYTES >> 30);
  }
  return (struct range){start, start + bytes, protection};
}

static long publish(struct range range) {
  succeeded(expose(&range, false), SYS_mprotect);
  add_range(range);
  return leader->base + WINDOW_AT + range.start;
}

// Each mapping of /dev/zero would be memory of its own.
static bool is_zero_device(int leaders) {
  struct stat file;

  return !stat(text("/proc/%d/fd/%d", leader->pid, leaders), &file) && S_ISCHR(file.st_mode) &&
         file.st_rdev == makedev(1, 5);
}

// The leader goes first, so that the kernel judges the request by the program's own rights.
long map_shared(uint64_t bytes, int protection, int flags, int file, uint64_t position) {
  const struct range range = new_range(bytes, protection);
  const bool anonymous = flags & MAP_ANONYMOUS || is_zero_device(file);

  if (anonymous && is_error(file = new_file(round_to_page(bytes)))) return file;
  if (anonymous) position = 0;
  const long result = call_in(leader, SYS_mmap, in_leader(range.start), bytes, protection,
                              MAP_SHARED | MAP_FIXED, file, position);

  if (!is_error(result)) {
    const int own = borrow_descriptor(file);

    mapped(mmap(own_view.real + range.start, bytes, protection, MAP_SHARED | MAP_FIXED, own,
                position));
    close(own);
  }
  if (anonymous) call_in(leader, SYS_close, file);
  return is_error(result) ? result : publish(range);
}

void on_shmat(void) {
  const int id = given(0), flags = given(2);
  struct shmid_ds segment;

  if (given(1)) refuse("shmat at a fixed address");
  if (shmctl(id, IPC_STAT, &segment)) return finish(-errno);
  const int protection =
      (flags & SHM_RDONLY ? PROT_READ : READ_WRITE) | (flags & SHM_EXEC ? PROT_EXEC : 0);
  const struct range range = new_range(segment.shm_segsz, protection);
  const long result = call_in(leader, SYS_shmat, id, in_leader(range.start), flags);

  if (is_error(result)) return finish(result);
  mapped(shmat(id, own_view.real + range.start, flags | SHM_REMAP));
  finish(publish(range));
}

static bool in_window(uint64_t pointer, uint64_t bytes) {
  return bytes < WINDOW_BYTES && offset_of(pointer) < WINDOW_BYTES - bytes;
}

long unmap_shared(uint64_t pointer, uint64_t bytes) {
  const uint64_t start = offset_of(pointer);
  const long result =
      in_window(pointer, bytes) ? call_in(leader, SYS_munmap, in_leader(start), bytes) : -EINVAL;

  if (result) return result;
  mapped(mmap(own_view.real + start, bytes, PROT_NONE, RESERVED | MAP_FIXED, -1, 0));
  cut_out(start, start + round_to_page(bytes));
  return 0;
}

void on_shmdt(void) {
  const struct range *r = range_at(given(0));
  const long result = r ? call_in(leader, SYS_shmdt, in_leader(offset_of(given(0)))) : -EINVAL;

  finish(result ?: unmap_shared(given(0), r->end - r->start));
}

long protect_shared(uint64_t pointer, uint64_t bytes, int protection) {
  const struct range range = {offset_of(pointer), offset_of(pointer) + round_to_page(bytes),
                              protection};

  if (protection & PROT_EXEC) refuse("shared memory that is executable");
  const long result = in_window(pointer, bytes) ? expose(&range, true) : -ENOMEM;

  if (result) return result;
  must(mprotect(own_view.real + range.start, bytes, protection), "mprotect");
  cut_out(range.start, range.end);
  publish(range);
  return 0;
}

// mprotect splits a mapping into several ranges, and a buffer may run through them all.
static void expose_from(uint64_t pointer, bool to_kernel) {
  if (options.handling == WRAPPED) return;
  for (const struct range *r; (r = range_at(pointer)); pointer += r->end - offset_of(pointer)) {
    succeeded(expose(r, to_kernel), SYS_mprotect);
  }
}

uint64_t open_to_kernel(uint64_t pointer) {
  expose_from(pointer, true);
  return range_at(pointer) ? in_leader(offset_of(pointer)) : pointer;
}

void close_to_kernel(uint64_t pointer) { expose_from(pointer, false); }
