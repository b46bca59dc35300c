// SPDX-License-Identifier: MIT
// Valid programs whose locals, jumps and frames could be spoilt by moving code to another stack.
#include <setjmp.h>
#include <stdarg.h>

#include "expect.h"

static bool is_protected;
static char shown[64];
static int *published;

static void fill(char *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) bytes[i] = 'a' + i % 26;
}

// Tells whether a local is in the pool, without letting its address leave the shred.
static void note_place(const void *address) { snprintf(shown, sizeof shown, "%p", address); }
static bool was_in_pool(void) { return is_hidden((void *)strtoul(shown, NULL, 16)); }

static void scribble(void) {
  volatile char room[512];
  for (size_t i = 0; i < sizeof room; i++) room[i] = 0x55;
}

struct cursor {
  const char *at;
  size_t left;
};

static void start(struct cursor *cursor, const char *text) { *cursor = (struct cursor){text, 4}; }

static void keeps_a_local_that_another_points_to(void) {
  char text[8];
  struct cursor cursor;
  shred_enter(1);
  fill(text, sizeof text);
  start(&cursor, text);
  note_place(text);
  shred_exit();
  shred_enter(1);
  scribble();
  bool kept = !memcmp(cursor.at, "abcd", cursor.left);
  shred_exit();
  EXPECT(kept && was_in_pool() == is_protected);
}

static int read_published(void) { return *published; }

static void leaves_a_published_local_outside(void) {
  int number;
  shred_enter(1);
  number = 7;
  published = &number;
  shred_exit();
  EXPECT(read_published() == 7);
}

static void leaves_a_local_outside_that_a_result_points_into(void) {
  char text[8];
  shred_enter(1);
  strcpy(text, "key=1");
  const char *value = strchr(text, '=');
  shred_exit();
  EXPECT(!strcmp(value, "=1"));
}

static void follows_pointers_across_the_border(int length) {
  char text[16], *at = text + 2, *end = text + length;
  while (at < end) {
    shred_enter(1);
    *at = 'a' + (at - text);
    at++;
    shred_exit();
  }
  shred_enter(1);
  bool whole = at == end && end[-1] == 'p' && text[2] == 'c';
  note_place(text);
  shred_exit();
  EXPECT(whole && end - text == 16 && was_in_pool() == is_protected);
}

static void wipe(volatile char *bytes, size_t count) {
  while (count--) *bytes++ = 0;
}

static void moves_a_local_that_is_wiped_afterwards(void) {
  char first[16] = "start", second[16];
  shred_enter(1);
  fill(second, sizeof second);
  bool copied_in = !strcmp(first, "start");
  note_place(first);
  shred_exit();
  EXPECT(copied_in && was_in_pool() == is_protected);
  explicit_bzero(first, sizeof first);
  wipe(second, sizeof second);
}

static void sees_a_wipe_between_two_shreds(void) {
  int counts[4] = {0}, total = 0;
  for (int round = 0; round < 4; round++) {
    shred_enter(1);
    total += ++counts[1];
    shred_exit();
    if (round == 1) memset(counts, 0, sizeof counts);
  }
  EXPECT(total == 1 + 2 + 1 + 2);
}

static void starts_each_lifetime_anew(void) {
  int total = 0;
  for (int round = 0; round < 3; round++) {
    int pair[2] = {5, round};
    shred_enter(1);
    pair[0] += pair[1];
    shred_exit();
    shred_enter(1);
    total += pair[0];
    shred_exit();
  }
  EXPECT(total == 5 + 6 + 7);
}

static void uses_a_local_that_an_earlier_shred_declared(int turns) {
  shred_enter(1);
  int pair[2], last = 0;
  shred_exit();
  pair[0] = 5;
  while (turns--) {
    shred_enter(2);
    last = ++pair[0];
    shred_exit();
  }
  EXPECT(last == 7);
}

static void keeps_a_volatile_across_longjmp(void) {
  static jmp_buf again;
  volatile int turns = 10;
  setjmp(again);
  shred_enter(1);
  int now = turns++;
  shred_exit();
  if (now < 13) longjmp(again, 1);
  EXPECT(now == 13);
}

static int scan(const char *text) {
  int count = 0;
  shred_enter(1);
  for (int i = 0; text[i]; i++) {
    char letter = text[i];
    for (int turn = 0; turn < 2; turn++) {
      char inner[2] = {letter};
      if (inner[0] == ' ') continue;
      if (inner[0] == '.') goto done;
      if (inner[0] == '-') break;
      if (inner[0] == '!') {
        shred_exit();
        return -1;
      }
      count++;
    }
  }
done:
  shred_exit();
  return count;
}

__attribute__((noinline)) static int sum_of_large(int levels) {
  char large[100 << 10];
  large[sizeof large - 1] = levels;
  int below = levels ? sum_of_large(levels - 1) : 0;
  memcpy(shown, opaque(&large[sizeof large - 1]), 1);
  return below + shown[0];
}

static void has_room_for_large_frames(int one) {
  char whole[300 << 10];
  shred_enter(1);
  fill(whole, sizeof whole);
  int total = sum_of_large(3 * one);
  for (int turn = 0; turn < 3; turn++) {
    char variable[one << 19], small[one + 3];
    variable[sizeof variable - 1] = 'v';
    strcpy(small, "ok");
    {
      volatile int inner[one];
      inner[0] = 0;
    }
    strcpy(shown, small);
    shown[2] = variable[sizeof variable - 1];
  }
  shown[3] = whole[26];
  shred_exit();
  EXPECT(total == 6 && !memcmp(shown, "okva", 4));
}

struct wide {
  char text[96];
};

static void show_by_value(struct wide wide) {
  wide.text[0] = 'V';
  strcpy(shown, wide.text);
}

static void show_formatted(const char *format, ...) {
  va_list rest;
  va_start(rest, format);
  vsnprintf(shown + 5, sizeof shown - 5, format, rest);
  va_end(rest);
}

static void passes_public_data_in_memory(char letter) {
  struct wide wide = {"value"};
  shred_enter(1);
  show_by_value(wide);
  show_formatted("%c%d%c%c%c%c%c", letter, 1, 'a', 'b', 'c', 'd', wide.text[1]);
  shred_exit();
  EXPECT(!strcmp(shown, "Valuex1abcda") && wide.text[0] == 'v');
}

static int serve(long long tenant) {
  static int *counters[3];
  int error = shred_enter(SHRED_ONE_OF(10, 3, tenant));
  if (error) return error;
  if (!counters[tenant]) counters[tenant] = spool_alloc(sizeof(int));
  int *other = counters[(tenant + 1) % 3];
  int turns = ++*counters[tenant], is_apart = !other || is_hidden(other) == is_protected;
  shred_exit();
  return is_apart ? turns : 0;
}

static void compares_a_result_with_its_local(void) {
  char text[8];
  shred_enter(1);
  strcpy(text, "=1");
  const char *sign = strchr(text, '=');
  shred_exit();
  EXPECT(sign == text);
}

static void show_published_and_wipe(int *number) {
  shown[0] = *published;
  *number = 0;
}

static void leaves_a_local_outside_that_its_wiper_reads(void) {
  {
    int number;
    shred_enter(1);
    number = 9;
    published = &number;
    shred_exit();
    show_published_and_wipe(&number);
  }
  EXPECT(shown[0] == 9);
}

static void moves_a_published_local_that_is_only_wiped(void) {
  {
    int number;
    shred_enter(1);
    published = &number;
    note_place(&number);
    shred_exit();
    wipe((char *)&number, sizeof number);
  }
  EXPECT(was_in_pool() == is_protected);
}

static void copy_bytes(void *to, const void *from, size_t count) {
  for (size_t i = 0; i < count; i++) ((char *)to)[i] = ((const char *)from)[i];
}

static void follows_an_address_in_bytes_and_in_a_wider_number(void) {
  char first[8], second[8];
  struct cursor cursor, copy;
  struct {
    uint64_t address;
  } request;
  shred_enter(1);
  fill(first, sizeof first);
  fill(second, sizeof second);
  cursor.at = first;
  copy_bytes(&copy, &cursor, sizeof copy);
  request.address = (uintptr_t)second;
  shred_exit();
  EXPECT(copy.at[1] == 'b' && *(char *)(uintptr_t)request.address == 'a');
}

static void keeps_an_address_across_a_wipe(void) {
  char first[8], second[8], *ends[2];
  shred_enter(1);
  fill(ends[0] = first, sizeof first);
  fill(ends[1] = second, sizeof second);
  shred_exit();
  memset(first, 0, sizeof first);
  memset(second, 0, sizeof second);
  shred_enter(1);
  *ends[0] = 3;
  bool kept = first[0] == 3 && !first[1] && !second[0];
  note_place(first);
  shred_exit();
  EXPECT(kept && was_in_pool() == is_protected);
}

static void ends_a_scope_that_began_in_a_shred(int one) {
  void *places[2];
  for (int turn = 0; turn < 2; turn++) {
    shred_enter(1);
    char inner[one];
    fill(inner, sizeof inner);
    shred_exit();
    char outer[one << 10];
    places[turn] = opaque(outer);
  }
  EXPECT(places[0] == places[1]);
}

static void starts_its_arguments_in_a_shred(const char *format, ...) {
  va_list rest;
  shred_enter(1);
  va_start(rest, format);
  vsnprintf(shown, sizeof shown, format, rest);
  va_end(rest);
  shred_exit();
  EXPECT(!strcmp(shown, "a 2 3.5 d"));
}

static void quit_unless(bool entered) {
  if (!entered) _exit(3);
}

static void quits_in_a_call(bool bad) {
  quit_unless(!shred_enter(SHRED_ONE_OF(1, 1, bad)));
  shown[0] = 1;
  shred_exit();
}

static void quits_on_one_error(bool bad) {
  if (shred_enter(SHRED_ONE_OF(1, 1, bad)) == -EINVAL) _exit(4);
  shown[0] = 1;
  shred_exit();
}

static void quits_on_another_error(bool bad) {
  if (shred_enter(SHRED_ONE_OF(1, 1, bad)) == -ENOSPC) _exit(5);
  shown[0] = 1;
  shred_exit();
}

static void leaves_a_failed_entry_to_the_program(void) {
  char said[256];
  EXPECT(WEXITSTATUS(outcome(quits_in_a_call, true, said)) == 3);
  EXPECT(WEXITSTATUS(outcome(quits_on_one_error, true, said)) == 4);
  EXPECT_STOP(quits_on_another_error, SIGABRT, "cannot enter the shred");
}

static void has_room_for_many_small_allocations(int count) {
  int total = 0;
  shred_enter(1);
  for (int turn = 0; turn < count; turn++) {
    char *bytes = opaque(__builtin_alloca(500));
    total += *bytes = 1;
  }
  shred_exit();
  EXPECT(total == count);
}

static int seven(void) { return 7; }

static void calls_through_a_local_that_is_in_a_block(void) {
  struct {
    int (*next)(void), total;
  } counter;
  counter.next = seven;
  shred_enter(1);
  counter.total = counter.next();
  shred_exit();
  shred_enter(1);
  int total = counter.total + counter.next();
  shred_exit();
  EXPECT(total == 14);
}

static void copy_by_way_of_a_local(char *to, const char *from) {
  char between[8];
  memcpy(between, from, sizeof between);
  memcpy(to, between, sizeof between);
}

static void shares_a_helper_with_pool_data(bool bad) {
  shred_enter(1);
  char *key = spool_alloc(16);
  copy_by_way_of_a_local(key + 8, key);
  copy_by_way_of_a_local(shown, "visible");
  if (bad) copy_by_way_of_a_local(shown, key);
  shred_exit();
  EXPECT(!strcmp(shown, "visible"));
}

SHRED_SENSITIVE(2) static int tally;

static void add_to_tally(void) { tally++; }

static int pauses_for_another_pool(void) {
  SHRED_SENSITIVE(1) int own = 1;
  add_to_tally();
  return own + 1;
}

static int pauses_for_an_array_that_is_used_outside(int length) {
  SHRED_SENSITIVE(1) int own = 1;
  int total = 0;
  for (int turn = 0; turn < 2; turn++) {
    char digits[length];
    digits[0] = '0' + own++;
    digits[1] = 0;
    total += atof(digits);
  }
  return total + own;
}

static int chooses_a_sensitive_local(bool is_left) {
  SHRED_SENSITIVE(1) int left, right;
  int *chosen = is_left ? &left : &right;
  *chosen = 3;
  return *chosen + 1;
}

static int keeps_its_choice_across_a_pause(int turns) {
  SHRED_SENSITIVE(1) int left = 0, right = 0;
  int *chosen = &left;
  for (int turn = 0; turn < turns; turn++) {
    ++*chosen;
    free(opaque(malloc(1)));
    if (turn) chosen = &right;
  }
  return 10 * left + right;
}

SHRED_SENSITIVE(1) static char phrase[8];

static int last_of(const struct cursor *cursor) { return cursor->at[cursor->left - 1] - 'a'; }

static int initialises_a_local_with_a_sensitive_address(void) {
  struct cursor cursor = {phrase + 1, 4};
  fill(phrase, sizeof phrase);
  return last_of(&cursor);
}

static int twice(int number) { return 2 * number; }

static int twice_a_letter(int index) {
  char text[4];
  fill(text, sizeof text);
  __attribute__((musttail)) return twice(text[index] - 'a');
}

static int ends_in_a_tail_call(int index) {
  int kept[1];
  shred_enter(1);
  kept[0] = twice_a_letter(index);
  shred_exit();
  shred_enter(1);
  index += kept[0];
  shred_exit();
  __attribute__((musttail)) return twice(index);
}

static void has_any_name_such_as_clé(void) {
  shred_enter(1);
  shred_exit();
}

int main(int argc, char **argv) {
  is_protected = argc == 1;
  keeps_a_local_that_another_points_to();
  leaves_a_published_local_outside();
  leaves_a_local_outside_that_a_result_points_into();
  follows_pointers_across_the_border(15 + (argc > 0));
  moves_a_local_that_is_wiped_afterwards();
  sees_a_wipe_between_two_shreds();
  starts_each_lifetime_anew();
  uses_a_local_that_an_earlier_shred_declared(1 + (argc > 0));
  keeps_a_volatile_across_longjmp();
  EXPECT(scan("a b-") == 4 && scan("a.b") == 2 && scan("a!") == -1);
  has_room_for_large_frames(argc > 0);
  passes_public_data_in_memory('x');
  EXPECT(serve(0) == 1 && serve(2) == 1 && serve(1) == 1 && serve(2) == 2);
  EXPECT(serve(3) == -EINVAL && serve(-1) == -EINVAL && serve(1LL << 32) == -EINVAL);
  compares_a_result_with_its_local();
  leaves_a_local_outside_that_its_wiper_reads();
  moves_a_published_local_that_is_only_wiped();
  follows_an_address_in_bytes_and_in_a_wider_number();
  keeps_an_address_across_a_wipe();
  ends_a_scope_that_began_in_a_shred(argc > 0);
  starts_its_arguments_in_a_shred("%s %d %.1f %c", "a", 2, 3.5, 'd');
  leaves_a_failed_entry_to_the_program();
  has_room_for_many_small_allocations(600);
  calls_through_a_local_that_is_in_a_block();
  if (is_protected) EXPECT_STOP(shares_a_helper_with_pool_data, SIGILL, "pool data is copied");
  EXPECT(pauses_for_another_pool() == 2);
  EXPECT(pauses_for_an_array_that_is_used_outside(argc + 1) == 1 + 2 + 3);
  EXPECT(chooses_a_sensitive_local(argc == 1) == 4);
  EXPECT(keeps_its_choice_across_a_pause(2 + (argc > 0)) == 21);
  EXPECT(initialises_a_local_with_a_sensitive_address() == 4);
  EXPECT(ends_in_a_tail_call(argc > 0) == 6);
  has_any_name_such_as_clé();
  puts("done");
}
