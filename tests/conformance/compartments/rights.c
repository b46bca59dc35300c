// SPDX-License-Identifier: MIT
// Who reaches which section, and where control can go.
#include <linux/perf_event.h>
#include <salus_compartment.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "probes.h"

enum { ENTRY, PUBLIC, PRIVATE, UNPROTECTED, COLUMNS };

static struct salus_layout first, second, third;

// `owner` can read every column, and so tells whether a write happened.
static void check_cell(const struct salus_layout *from, const struct salus_layout *owner,
                       char *code, const char *rights) {
  // Behind the code that this cell runs.
  char *byte = bytes_of(code) + 8;
  const long before = ASK(owner, READ, byte), other = before ^ 0xff;
  long result;

  CHECK(attempt(from, ORDER(READ, byte), &result) == (rights[0] == 'r' ? NULL : byte));
  CHECK(result == (rights[0] == 'r' ? before : -1));
  CHECK(is_denied(from, ORDER(WRITE, byte, other)) == (rights[1] != 'w'));
  CHECK(ASK(owner, READ, byte) == (rights[1] == 'w' ? other : before));
  CHECK(attempt(from, ORDER(EXECUTE, code), &result) == (rights[2] == 'x' ? NULL : bytes_of(code)));
  CHECK(result == (rights[2] == 'x' ? 42 : -1));
}

static void check_table(unsigned flags) {
  const char *const ordinary = flags & SALUS_STRICT ? "rw-" : "rwx";
  const struct salus_layout own = new_probe(flags), other = new_probe(flags);
  char *const columns[COLUMNS] = {(char *)salus_entry(&own, ANSWER), (char *)ASK(&own, FIND_PUBLIC),
                                  private_of(&own), new_code()};
  const struct {
    const struct salus_layout *from;
    const char *rights[COLUMNS];
  } rows[] = {
      {&own, {"r-x", "r-x", "rw-", ordinary}},
      {&other, {"r-x", "r--", "---", ordinary}},
      {NULL, {"r-x", "r--", "---", "rwx"}},
  };

  // The second time, each view's tables and TLB entries are warm.
  for (int i = 0; i < 2 * 3 * COLUMNS; i++) {
    check_cell(rows[i / COLUMNS % 3].from, &own, columns[i % COLUMNS],
               rows[i / COLUMNS % 3].rights[i % COLUMNS]);
  }

  // The private section's row: what is there never runs, for anyone, and so reaches no column.
  for (int i = 0; i < 3 * COLUMNS; i++) {
    CHECK(is_denied(rows[i / COLUMNS].from,
                    ORDER(EXECUTE, columns[PRIVATE], 0, columns[i % COLUMNS])));
  }
  CHECK(is_denied(&own, ORDER(EXECUTE, (void *)(ASK(&own, FIND_STACK) & -16))));
}

CASE(121, compartment_rights, "a compartment's rights are those of the Salus paper's Table 1") {
  check_table(0);
}

static long read_first_byte(void *at) { return *(volatile unsigned char *)at; }

CASE(122, strict_compartment,
     "a strict compartment has the same rights, but runs no unprotected code") {
  check_table(SALUS_STRICT);

  // The paper's hole, and how it is closed.
  first = new_probe(0);
  second = new_probe(SALUS_STRICT);
  CHECK(ASK(&first, EXECUTE, read_first_byte, 0, private_of(&first)) ==
        ASK(&first, READ, private_of(&first)));
  CHECK(is_denied(&second, ORDER(EXECUTE, read_first_byte, 0, private_of(&second))));
}

static long call_at(uintptr_t target) {
  struct salus_layout forged = first;

  forged.shape.entries[ANSWER] = target - first.start;
  return salus_call(&forged, ANSWER, NULL, NULL);
}

CASE(38, entry_points,
     "a jump past an entry point, or to it in the wrong instruction set, is denied") {
  first = new_probe(SALUS_STRICT);
  second = new_probe(SALUS_STRICT);
  const uintptr_t entry = (uintptr_t)salus_entry(&first, ANSWER);
  // On ARM, the first is the entry point's own address as ARM code. x86's 32-bit mode cannot
  // name an address in the arena.
  const uintptr_t wrong[] = {entry - 1,
                             entry + 2,
                             entry + 4,
                             entry - 4,
                             entry + 16,
                             first.start,
                             first.start + first.shape.return_entry};

  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
    CHECK(is_denied(NULL, ORDER(EXECUTE, (void *)wrong[i])));
    CHECK(is_denied(&second, ORDER(EXECUTE, (void *)wrong[i])));
    CHECK(call_at(wrong[i]) == -EPERM);
  }
  CHECK(salus_call(&first, ANSWER + 1, NULL, NULL) == -EPERM);
  CHECK(salus_call(&first, SALUS_MAX_ENTRIES, NULL, NULL) == -EPERM);
  CHECK(salus_entry(&first, ANSWER)(NULL) == 42 && call_at(entry) == 42);
  CHECK(ASK(&second, EXECUTE, (void *)entry) == 42);
}

static atomic_int stage;

static void *stay_inside(void *core) {
  move_to((intptr_t)core);
  return (void *)ASK(&first, WAIT, &stage, 2);
}

static void look_from_outside(char *secret, char *stack) {
  char *public = (char *)first.start;

  CHECK(!memcmp(public, probe_image, first.shape.public_bytes) && !kernel_read_denied(public));
  CHECK(write_denied(public) && write_denied(public + first.shape.public_bytes - 1));
  CHECK(read_denied(secret) && write_denied(secret) && kernel_read_denied(secret));
  CHECK(read_denied(stack) && write_denied(stack));
  CHECK(futex_wake_op((uint32_t *)secret) == -1 && errno == EFAULT);
  CHECK(futex_wake_op((uint32_t *)public) == -1 && errno == EFAULT);
  CHECK(!is_denied(&second, ORDER(READ, public)) && is_denied(&second, ORDER(WRITE, public)));
  CHECK(is_denied(&second, ORDER(READ, secret)) && is_denied(&second, ORDER(READ, stack)));
}

// Returns how far the kernel has filled the ring of samples.
static const volatile __u64 *sample_this_thread(void) {
  struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                  .size = sizeof clock,
                                  .config = PERF_COUNT_SW_TASK_CLOCK,
                                  .sample_period = 1000000,
                                  .sample_type = PERF_SAMPLE_STACK_USER,
                                  .sample_stack_user = 64};
  const int event = syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
  struct perf_event_mmap_page *ring = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, event, 0);

  CHECK(ring != MAP_FAILED);
  return &ring->data_head;
}

static void keep_perf_out(void) {
  const volatile __u64 *filled = sample_this_thread();

  for (const clock_t start = clock(); !*filled;) CHECK(clock() - start < CLOCKS_PER_SEC);
  first = new_probe(SALUS_STRICT);
  const __u64 before = *filled;
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 100;) {
    ASK(&first, WAIT, &stage, stage + 1);
  }
  CHECK(*filled == before);
}

CASE(39, public_reads, "outside, only public reads work, also while another thread is inside") {
  CHECK(status_of(keep_perf_out) == 0);
  first = new_probe(SALUS_STRICT);
  second = new_probe(SALUS_STRICT);
  char *secret = private_of(&first) + 16, *stack = (char *)ASK(&first, FIND_STACK);

  move_to(0);
  ASK(&first, WRITE, secret, 77);
  look_from_outside(secret, stack);
  // On this core, and then on another.
  for (int core = 0; core < 2; core++) {
    stage = 0;
    pthread_t thread = start_thread(stay_inside, core);
    spin_until(&stage, 1);
    look_from_outside(secret, stack);
    stage = 2;
    CHECK(pthread_join(thread, NULL) == 0);
  }
  CHECK(ASK(&first, READ, secret) == 77);
}

CASE(128, foreign_pointers,
     "a pointer is foreign only if no byte behind it is the compartment's own") {
  first = new_probe(SALUS_STRICT);
  char *start = (char *)first.start, *end = start + salus_span(&first.shape);

  CHECK(ASK(&first, IS_FOREIGN, start - 8, 8) && !ASK(&first, IS_FOREIGN, start - 8, 9));
  CHECK(ASK(&first, IS_FOREIGN, end, 8) && !ASK(&first, IS_FOREIGN, end - 1, 8));
  CHECK(!ASK(&first, IS_FOREIGN, private_of(&first), 1));
  // Nor round the end of the address space.
  CHECK(!ASK(&first, IS_FOREIGN, end, -1) && !ASK(&first, IS_FOREIGN, start - 8, -1));
}

CASE(41, returns, "a return goes to the caller and nowhere else, and the caller's id stays true") {
  struct salus_layout seen;

  first = new_probe(SALUS_STRICT);
  second = new_probe(SALUS_STRICT);
  third = new_probe(SALUS_STRICT);
  char *resumption = (char *)first.start + first.shape.return_entry;
  void *const wrong[] = {(void *)ASK(&first, FIND_PUBLIC),
                         salus_entry(&first, ANSWER),
                         salus_entry(&third, ANSWER),
                         (char *)third.start + third.shape.return_entry,
                         read_first_byte,
                         NULL};

  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
    struct order *nested = ORDER(RETURN_TO, wrong[i]), *direct = ORDER(RETURN_TO, wrong[i]);

    CHECK(ASK(&first, CALL, &second, 0, nested) == first.id && nested->value == -EPERM);
    CHECK(salus_call(&second, OBEY, direct, NULL) == -ENOENT && direct->value == -EPERM);
  }
  // The one address that works, and only while that compartment is the caller.
  struct order *order = ORDER(RETURN_TO, resumption, 1);
  CHECK(ASK(&first, CALL, &second, 0, order) == 0 && order->value == 1);
  CHECK(ASK(&third, CALL, &second, 0, order) == third.id && order->value == -EPERM);
  CHECK(salus_return(resumption, 0) == -EPERM && salus_caller(NULL) == -ENOENT);

  // The nearest caller counts, however it came in.
  CHECK(ASK(&first, CALL, &second, 0, ORDER(CALL, &third, 0, ORDER(CALLER, &seen))) == second.id);
  CHECK(seen.id == second.id && seen.start == second.start);
  CHECK(!memcmp(&seen.shape, &second.shape, sizeof seen.shape));
  CHECK(ASK(&first, EXECUTE, salus_entry(&third, OBEY), 0, ORDER(CALLER)) == first.id);
  CHECK(salus_entry(&third, OBEY)(ORDER(CALLER)) == -ENOENT);

  CHECK(ASK(&first, CALL, &second, 0, ORDER(NOTE)) == TOKEN);
  CHECK(ASK(&first, EXECUTE, salus_entry(&second, OBEY), 0, ORDER(NOTE)) == -ENOENT);
  CHECK(salus_call(&first, OBEY, ORDER(NOTE), (void *)private_of(&second)) == -EFAULT);
}
