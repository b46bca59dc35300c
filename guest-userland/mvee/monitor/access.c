// SPDX-License-Identifier: MIT
// Each variant's instruction runs on a copy of the operand. The copies come from one read, and the
// results are compared before one write. An update is a compare-and-swap of the old for the new.
#include "access.h"

#include <string.h>

#include "mappings.h"
#include "patch.h"
#include "profile.h"
#include "signals.h"
#include "tracing.h"

static struct access {
  // Offsets in the zone and in the window.
  uint64_t site, offset;
  struct instruction in;
} pending[MAX_VARIANTS];

// The leader's reads that some follower has yet to make. `made` counts each variant's.
static struct read {
  uint64_t site, offset;
  bool has_marks;
  struct marks marks;
  uint8_t data[MAX_OPERAND];
} reads[SLOTS];
static uint64_t made[MAX_VARIANTS];

static struct machine machines[MAX_VARIANTS];
static pieces copies;
static struct proposal proposal;

static uint64_t offset_of(const struct variant *v, uint64_t pointer) {
  return pointer - v->base - WINDOW_AT;
}

static struct follower follower(const struct variant *v) {
  return (struct follower){v->index, v->base - leader->base};
}

void note_access(struct variant *v) {
  struct access *a = &pending[v->index];
  int64_t bias;

  a->site = site_of(v);
  a->offset = offset_of(v, (uint64_t)v->signal.si_addr);
  // A jump into shared memory is the program's own fault.
  if (!decode(v, v->regs.rip, &a->in)) {
    v->state = AT_FAULT;
    return;
  }
  const bool known = classify(&a->in);

  if (known && a->in.form != STRING_FORM) {
    a->offset = offset_of(v, operand_address(&a->in, &v->regs, &bias));
  }
  if (!known || a->offset >= WINDOW_BYTES - MAX_OPERAND) {
    refuse("the instruction %s on shared memory, at %s", mnemonic(&a->in), site_name(v, a->site));
  }
}

const char *describe_access(const struct variant *v) {
  static const char *const verbs[] = {[READ] = "reads", [WRITE] = "writes", [UPDATE] = "updates"};
  const struct access *a = &pending[v->index];

  return text("%s shared memory at %#lx (%s at %s)", verbs[a->in.action], a->offset,
              mnemonic(&a->in), site_name(v, a->site));
}

bool is_behind(const struct variant *v) { return made[v->index] < made[0]; }

const char *describe_next_read(const struct variant *v) {
  const struct read *r = &reads[made[v->index] % SLOTS];

  return text("has read shared memory at %#lx (at %s)", r->offset, site_name(v, r->site));
}

void read_for_all(uint64_t pointer, size_t bytes, pieces into) {
  const uint64_t offset = offset_of(leader, pointer);
  static struct marks marks;
  const bool has_marks = fetch(&own_view, offset, bytes, into[0], &marks);

  FOR_FOLLOWERS(v) {
    memcpy(into[v->index], into[0], bytes);
    if (has_marks) move_pointers(into[v->index], offset, bytes, &marks, follower(v));
  }
}

static _Noreturn void writes_differ(const struct variant *v, const struct proposal *p,
                                    const uint8_t *theirs) {
  diverge("%s at %s would write %s", mnemonic(&pending[0].in), site_name(leader, pending[0].site),
          describe_difference(v, p->offset, p->data, theirs, p->bytes));
}

const char *describe_difference(const struct variant *v, uint64_t offset, const uint8_t *leaders,
                                const uint8_t *its, size_t bytes) {
  uint64_t a = 0, b = 0;
  bool are_pointers = false;
  size_t at = 0;

  for (size_t part; at < bytes; at += part) {
    part = 8 - (offset + at) % 8 < bytes - at ? 8 - (offset + at) % 8 : bytes - at;
    a = b = 0;
    memcpy(&a, leaders + at, part), memcpy(&b, its + at, part);
    are_pointers = is_one_pointer(&own_view, a, b - follower(v).distance);
    if (a != b && !(options.shadow && are_pointers)) break;
  }
  return text("%#lx in the leader and %#lx in variant %d to shared memory at %#lx%s", a, b,
              v->index, offset + at,
              are_pointers ? ". They are pointers, which need the shadow" : "");
}

static void agree(struct proposal *p, uint64_t offset, size_t from, size_t bytes, pieces values) {
  propose(p, offset + from, bytes, values[0] + from);
  FOR_FOLLOWERS(v) {
    const uint8_t *theirs = values[v->index] + from;

    if (!agrees(&own_view, p, theirs, follower(v))) writes_differ(v, p, theirs);
  }
}

void write_for_all(uint64_t pointer, size_t bytes, pieces from) {
  agree(&proposal, offset_of(leader, pointer), 0, bytes, from);
  commit(&own_view, &proposal);
}

static void run(struct variant *v, uint8_t *operand) {
  const struct instruction *in = &pending[v->index].in;

  load_machine(&machines[v->index], v, in);
  if (execute(in, v, &machines[v->index], operand)) return;
  own_fault_code = SEGV_MAPERR;
  siglongjmp(*on_own_fault, SIGSEGV);
}

static void retire(struct variant *v) {
  store_machine(&machines[v->index], v, &pending[v->index].in);
}

// Runs `work`, and returns 0 or the signal that the program's own access would have raised.
static int attempt(void (*work)(struct variant *), struct variant *v) {
  sigjmp_buf back;
  const int signal = sigsetjmp(back, false);

  on_own_fault = &back;
  if (signal) abandon_lock();
  if (!signal) work(v);
  on_own_fault = NULL;
  return signal;
}

static void take_read(struct variant *v) {
  const struct access *a = &pending[v->index];
  struct read *r = &reads[made[v->index] % SLOTS];
  uint8_t operand[MAX_OPERAND];

  if (v == leader) {
    r->site = a->site, r->offset = a->offset;
    r->has_marks = fetch(&own_view, a->offset, a->in.bytes, r->data, &r->marks);
  }
  memcpy(operand, r->data, a->in.bytes);
  if (r->has_marks && v != leader) {
    move_pointers(operand, a->offset, a->in.bytes, &r->marks, follower(v));
  }
  run(v, operand);
  retire(v);
  made[v->index]++;
}

bool read_ahead(void) {
  const struct access *a = &pending[0];

  if (a->in.action != READ || a->in.form == STRING_FORM || a->in.form == MASKED) return false;
  if (wants_patch(a->site)) return false;
  FOR_FOLLOWERS(v) {
    if (made[0] - made[v->index] >= options.ahead) return false;
  }
  // A fault is for all to take together.
  if (attempt(take_read, leader)) return false;
  count_access(a->site, &a->in);
  resume(leader, 0);
  return true;
}

bool catch_up(struct variant *v) {
  const struct access *a = &pending[v->index];
  const struct read *r = &reads[made[v->index] % SLOTS];

  if (a->site != r->site || a->offset != r->offset || attempt(take_read, v)) return false;
  resume(v, 0);
  return true;
}

// A byte was stored if it comes out the same, whatever was there before.
static void store_masked(const struct access *a) {
  static struct proposal runs[MAX_OPERAND / 2];
  uint64_t stored[MAX_VARIANTS] = {0};
  int count = 0;

  FOR_VARIANTS(v) {
    uint8_t other[MAX_OPERAND];

    run(v, memset(other, 0xff, sizeof other));
    run(v, memset(copies[v->index], 0, MAX_OPERAND));
    for (size_t i = 0; i < a->in.bytes; i++) {
      stored[v->index] |= (uint64_t)(other[i] == copies[v->index][i]) << i;
    }
    if (stored[v->index] != stored[0]) {
      diverge("%s at %s would store the bytes %#lx in the leader and %#lx in variant %d",
              mnemonic(&a->in), site_name(leader, a->site), stored[0], stored[v->index], v->index);
    }
  }
  for (size_t start = 0, end; start < a->in.bytes; start = end + 1) {
    for (end = start; end < a->in.bytes && stored[0] >> end & 1; end++) continue;
    if (end > start) agree(&runs[count++], a->offset, start, end - start, copies);
  }
  for (int i = 0; i < count; i++) commit(&own_view, &runs[i]);
}

// A mask may keep an operand off one of its two pages. If that one does not exist, zeros stand in.
static void read_operand(const struct access *a, uint64_t pointer) {
  const size_t first = piece_at(a->offset, a->in.bytes), second = a->in.bytes - first;
  const bool clipped = a->in.form == MASKED && second;

  if (clipped && !is_mapped(a->offset + first)) return read_for_all(pointer, first, copies);
  if (!clipped || is_mapped(a->offset)) return read_for_all(pointer, a->in.bytes, copies);
  read_for_all(pointer + first, second, copies);
  FOR_VARIANTS(v) {
    memmove(copies[v->index] + first, copies[v->index], second);
    memset(copies[v->index], 0, first);
  }
}

static void access_operand(struct variant *unused) {
  const struct access *a = &pending[0];
  const uint64_t pointer = leader->base + WINDOW_AT + a->offset;
  __attribute__((aligned(16))) uint8_t old[MAX_OPERAND];
  enum outcome outcome = DONE;

  if (a->in.form == MASKED && a->in.action == WRITE) return store_masked(a);
  do {
    FOR_VARIANTS(v) memset(copies[v->index], 0, MAX_OPERAND);
    if (a->in.action & READ) read_operand(a, pointer);
    memcpy(old, copies[0], sizeof old);
    FOR_VARIANTS(v) run(v, copies[v->index]);
    if (a->in.action & WRITE) agree(&proposal, a->offset, 0, a->in.bytes, copies);
    if (a->in.action == UPDATE) outcome = exchange(&own_view, &proposal, old, a->in.effect);
  } while (outcome == LOST);
  if (outcome == APPLIED) FOR_VARIANTS(v) run(v, memcpy(copies[v->index], old, sizeof old));
  if (a->in.action == WRITE) commit(&own_view, &proposal);
}

static uint64_t private_fault;

static void access_string(struct variant *unused) { private_fault = run_string(&pending[0].in); }

void access_in_lockstep(void) {
  const struct access *a = &pending[0];
  const bool string = a->in.form == STRING_FORM;

  FOR_FOLLOWERS(v) {
    const struct access *b = &pending[v->index];

    if (b->site != a->site || b->offset != a->offset ||
        memcmp(a->in.code, b->in.code, a->in.decoded.length)) {
      disagree(v);
    }
  }
  private_fault = 0;
  const int signal = attempt(string ? access_string : access_operand, NULL);

  if (private_fault) return raise_fault(SIGSEGV, SEGV_MAPERR, private_fault);
  if (signal) {
    const uint64_t touched = own_fault_address - (uint64_t)own_view.real;
    const uint64_t offset = touched < WINDOW_BYTES ? touched : a->offset;
    const int code = signal == SIGSEGV && !is_mapped(offset) ? SEGV_MAPERR : own_fault_code;

    return raise_fault(signal, code,
                       leader->base + (signal == SIGFPE ? a->site : WINDOW_AT + offset));
  }
  FOR_VARIANTS(v) {
    if (!string) retire(v);
  }
  if (wants_patch(a->site)) patch(a->site);
  count_access(a->site, &a->in);
  FOR_VARIANTS(v) resume(v, 0);
}
