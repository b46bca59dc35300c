// SPDX-License-Identifier: MIT
// Disjoint layouts. Before its first instruction, each variant is moved to a zone of its own, and
// the monitor places all that it maps later. So no address is valid in two variants, except in a
// program that is not position-independent, which has to stay where it is.
#include <elf.h>
#include <envz.h>
#include <mvee.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agents.h"
#include "environment.h"
#include "mappings.h"
#include "profile.h"
#include "tracing.h"

#define FIRST_ZONE (1ul << TAG_SHIFT)
#define ZONE_SPACING (1ul << 42)
// Equivalent pointers agree below this bit, so that code which looks at alignment acts alike. glibc
// aligns each thread's heap to it.
#define COMMON_BITS 26
// Python's allocator has a table for each 16 GiB. With these bits clear, no variant needs one more.
#define CLEAR_BITS (3ul << 32)
#define HUGE_PAGE (2ul << 20)
#define MAX_STACK_BYTES (1ul << 30)
#define ANONYMOUS_HERE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE)

// syscall; mov $SYS_pause, %eax; jmp back to the start. A child waits there for its monitor.
static const uint8_t GADGET[] = {0x0f, 0x05, 0xb8, SYS_pause, 0, 0, 0, 0xeb, 0xf7};

// Where a program lies that is not position-independent. Both are 0 for any other.
static uint64_t fixed_start, fixed_end;

bool is_in_fixed_program(uint64_t address, uint64_t bytes) {
  return address >= fixed_start && address < fixed_end && bytes <= fixed_end - address;
}

static bool shares_a_byte(const struct variant *v) {
  for (const struct variant *other = variants; other < v; other++) {
    for (int shift = 0; shift < 64; shift += 8) {
      if (!(uint8_t)((v->key ^ other->key) >> shift)) return true;
    }
  }
  return false;
}

void choose_bases(void) {
  const uint64_t low = random_word() % (1ul << COMMON_BITS) & -HUGE_PAGE;

  FOR_VARIANTS(v) {
    const uint64_t high = random_word() % (1ul << 40) & -(1ul << COMMON_BITS) & ~CLEAR_BITS;

    v->index = v - variants;
    v->base = FIRST_ZONE + v->index * ZONE_SPACING + high + low;
    do v->key = random_word();
    while (shares_a_byte(v));
  }
}

static void add_own_pages(struct variant *v) {
  const uint64_t own = v->base + OWN_AT, entry = v->regs.rip;
  uint8_t first[SYSCALL_BYTES];

  v->has_gadget = false;
  peek(v, entry, first, sizeof first);
  poke_code(v, entry, GADGET, sizeof first);
  must_in(v, SYS_mmap, own, CELL_AT - OWN_AT, PROT_READ | PROT_EXEC, ANONYMOUS_HERE, -1);
  poke_code(v, entry, first, sizeof first);
  poke_code(v, v->base + GADGET_AT, GADGET, sizeof GADGET);
  v->has_gadget = true;
  must_in(v, SYS_mmap, v->base + CELL_AT, SCRATCH_END - CELL_AT, PROT_READ | PROT_WRITE,
          ANONYMOUS_HERE, -1);
}

// The top of the stack that the kernel made: argc, argv, envp, the auxiliary vector and strings.
struct stack {
  uint64_t start, end;
  uint64_t *words, *environment;
  Elf64_auxv_t *auxiliary;
};

static struct stack read_stack(struct variant *v, const struct area *areas) {
  struct stack s = {.start = v->regs.rsp};

  while (areas->start && areas->end <= s.start) areas++;
  s.end = areas->end;
  if (!(s.words = malloc(s.end - s.start))) broken("out of memory");
  peek(v, s.start, s.words, s.end - s.start);
  uint64_t *word = s.environment = s.words + s.words[0] + 2;

  while (*word++) continue;
  s.auxiliary = (Elf64_auxv_t *)word;
  return s;
}

static void *on_stack(const struct stack *s, uint64_t address) {
  return (char *)s->words + (address - s->start);
}

static uint64_t auxiliary(const struct stack *s, uint64_t type) {
  const Elf64_auxv_t *entry = s->auxiliary;

  while (entry->a_type && entry->a_type != type) entry++;
  return entry->a_un.a_val;
}

// How far the program and its loader have moved.
struct slides {
  uint64_t program, loader;
};

// The vDSO goes, since it would tell each variant a time of its own.
static struct slides move_images(struct variant *v, const struct area *areas,
                                 const struct stack *s) {
  struct slides slides = {0};
  uint64_t slide = 0;
  const char *file = "";

  for (const struct area *a = areas; a->start; a++) {
    const uint64_t bytes = a->end - a->start;
    Elf64_Ehdr header = {0};

    if (!strncmp(a->path, "[vdso", 5) || !strncmp(a->path, "[vvar", 5)) {
      must_in(v, SYS_munmap, a->start, bytes);
    }
    if (a->path[0] == '[' && strcmp(a->path, "[heap]")) continue;
    if (a->path[0] == '/' && strcmp(a->path, file)) {
      const bool is_loader = a->start == auxiliary(s, AT_BASE);

      file = a->path;
      peek(v, a->start, &header, sizeof header);
      if (header.e_machine != EM_X86_64) refuse("%s is not x86-64 code", file);
      slide = v->base + (is_loader ? LOADER_AT : PROGRAM_AT) - a->start;
      if (header.e_type != ET_DYN) slide = 0, fixed_start = a->start;
      if (!slide && v == leader) note_fixed_program(file);
      *(is_loader ? &slides.loader : &slides.program) = slide;
    }
    if (!slide) {
      fixed_end = a->end;
      continue;
    }
    must_in(v, SYS_mremap, a->start, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, a->start + slide);
  }
  return slides;
}

// The kernel has put these strings one after another, and the executable's name after them.
static struct settings settings_on(const struct stack *s) {
  const uint64_t end = auxiliary(s, AT_EXECFN), start = *s->environment ?: end;

  return (struct settings){on_stack(s, start), end - start};
}

// Every variant's is made from the leader's, so all get the same AT_RANDOM.
static void build_stack(struct variant *v, const struct stack *s, struct slides slides) {
  const struct settings added = settings_to_add(settings_on(s), auxiliary(s, AT_BASE));
  const uint64_t bytes = s->end - s->start, top = v->base + STACK_END, slide = top - s->end;
  const uint64_t added_at = top - bytes - added.bytes;
  // A setting's text is longer than its pointer, and the key takes two words.
  uint64_t *words = malloc(bytes + added.bytes + 16), *next = words;
  struct rlimit limit;

  if (!words) broken("out of memory");
  *next++ = s->words[0];
  for (const uint64_t *each = s->words + 1; *each; each++) *next++ = *each + slide;
  *next++ = 0;
  for (const uint64_t *each = s->environment; *each; each++) {
    if (!envz_entry(added.text, added.bytes, on_stack(s, *each))) *next++ = *each + slide;
  }
  for (size_t at = 0; at < added.bytes; at += strlen(added.text + at) + 1) *next++ = added_at + at;
  *next++ = 0;
  *next++ = AT_MVEE_KEY, *next++ = v->key;
  for (const Elf64_auxv_t *entry = s->auxiliary; entry->a_type; entry++) {
    const uint64_t type = entry->a_type;
    uint64_t value = entry->a_un.a_val;

    if (type == AT_SYSINFO_EHDR) continue;
    if (type == AT_PHDR || type == AT_ENTRY) value = counterpart(v, value + slides.program);
    if (type == AT_BASE && value) value = v->base + LOADER_AT;
    if (type == AT_RANDOM || type == AT_EXECFN || type == AT_PLATFORM) value += slide;
    *next++ = type, *next++ = value;
  }
  *next++ = AT_NULL, *next++ = 0;

  // It takes a privilege to ask about a leader that has become another user.
  if (prlimit(leader->pid, RLIMIT_STACK, NULL, &limit)) getrlimit(RLIMIT_STACK, &limit);
  const uint64_t room = round_to_page(
      2 * bytes + (limit.rlim_cur < MAX_STACK_BYTES ? limit.rlim_cur : MAX_STACK_BYTES));

  must_in(v, SYS_mmap, top - room, room, PROT_READ | PROT_WRITE,
          ANONYMOUS_HERE | MAP_NORESERVE | MAP_STACK, -1);
  v->regs.rsp = (added_at - (next - words) * 8) & -16;
  poke(v, top - bytes, s->words, bytes);
  poke(v, added_at, added.text, added.bytes);
  poke(v, v->regs.rsp, words, (next - words) * 8);
  free(words);
  free(added.text);
}

void lay_out(void) {
  struct stack leaders = {0};
  struct slides leaders_slides = {0};

  write_profile();
  fixed_start = fixed_end = 0;
  FOR_VARIANTS(v) {
    trace(v, PTRACE_GETREGS, 0, &v->regs);
    const struct area *areas = areas_of(v);
    const uint64_t entry = v->regs.rip;
    struct stack own = read_stack(v, areas);

    add_own_pages(v);
    const struct slides slides = move_images(v, areas, &own);

    if (v == leader) leaders = own, leaders_slides = slides;
    build_stack(v, &leaders, leaders_slides);
    v->regs.rip = entry + (slides.loader ?: slides.program);
    if (v != leader) free(own.words);
  }
  free(leaders.words);
  forget_code(0, ZONE_BYTES);
  forget_agent();
  forget_mappings();
  for (const struct area *a = areas_of(leader); a->start; a++) {
    if (*a->path == '/' && a->rights[2] == 'x') mend_temporary_names(a->start, a->end - a->start);
  }
  FOR_VARIANTS(v) resume(v, 0);
}
