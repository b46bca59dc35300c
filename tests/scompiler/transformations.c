// SPDX-License-Identifier: MIT
// What the S-compiler makes of correct programs. With an argument, the policy protects nothing.
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>

#include "expect.h"

extern const char __start_shred_text[], __stop_shred_text[];
static bool is_protected;

#define EXPECT_IN_POOL(address) EXPECT(is_hidden(address) == is_protected)

// The compiler would leave a local in ordinary memory if it saw its address leave the shred.
static void *smuggled(const void *address) {
  char text[32];
  snprintf(text, sizeof text, "%p", address);
  return (void *)strtoul(text, NULL, 16);
}

__attribute__((noinline)) static const char *callers_code(void) {
  return __builtin_return_address(0);
}

__attribute__((noinline)) static bool runs_in_section(void) {
  const char *code = callers_code();
  return code >= __start_shred_text && code < __stop_shred_text;
}

static void outlines_onto_the_secure_stack(int given) {
  char shared[8] = "outside";
  shred_enter(1);
  char own[8] = "inside";
  void *address = smuggled(own);
  int sum = given + strlen(own);
  shared[0] = 'O';
  shred_exit();
  EXPECT_IN_POOL(address);
  EXPECT(sum == given + 6 && !strcmp(shared, "Outside"));
}

static int leaves_by(int way) {
  if (shred_enter(1)) return -1;
  for (int i = 0; i < 3; i++) {
    if (i == way) {
      shred_exit();
      return 10 * i;
    }
  }
  shred_exit();
  return 99;
}

static void carries_a_local_between_shreds(void) {
  int counts[4] = {0}, total = 0;
  void *address = NULL;
  for (int round = 1; round <= 3; round++) {
    shred_enter(2);
    address = smuggled(counts);
    total = counts[1] += round;
    shred_exit();
    EXPECT_IN_POOL(address);
  }
  EXPECT(total == 6);
}

static void duplicates_shared_functions(void) {
  shred_enter(1);
  bool copy = runs_in_section(), knows = shred_inside();
  shred_exit();
  EXPECT(copy && knows && !runs_in_section() && !shred_inside());
}

static int twice(int n) { return 2 * n * runs_in_section(); }
static int thrice(int n) { return 3 * n * runs_in_section(); }
SHRED_CALLABLE static int negated(int n) { return -n * runs_in_section(); }
static int compare(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

static void calls_through_pointers(int (*given)(int), int index) {
  static int (*const table[])(int) = {twice, thrice};
  int (*hidden)(int) = opaque(negated);
  char letters[] = "cab";
  shred_enter(1);
  int sum = given(1) + table[index](10) + hidden(100);
  qsort(letters, 3, 1, compare);
  shred_exit();
  EXPECT(sum == 2 + 30 - 100 && !strcmp(letters, "abc"));
}

static int interpret(const char *code) {
  static void *const labels[] = {&&end, &&add, &&twice};
  int value = 0;
next:
  goto *labels[*code++ - '0'];
add:
  value++;
  goto next;
twice:
  value *= 2;
  goto next;
end:
  return value;
}

static long long total_of(int count, ...) {
  long long total = 0;
  va_list rest;
  va_start(rest, count);
  while (count--) total += va_arg(rest, long long);
  va_end(rest);
  return total;
}

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static void computes(int one) {
  static _Thread_local int own = 5;
  struct {
    char bytes[300];
  } first = {"long"}, second;
  shred_enter(1);
  int jumped = interpret("112120"), recursed = fibonacci(10 * one);
  long long divided = total_of(2, 1LL << 40, 9LL) / (3 * one) % (1000003LL * one);
  char counted[one + 9];
  snprintf(counted, sizeof counted, "%d", own++);
  second = first;
  strcpy(second.bytes + 4, counted);
  shred_exit();
  EXPECT(jumped == 10 && interpret("112120") == 10 && recursed == 55 && own == 6);
  EXPECT(divided == ((1LL << 40) + 9) / 3 % 1000003 && !strcmp(second.bytes, "long5"));
}

static void keeps_errno(void) {
  errno = EDOM;
  shred_enter(1);
  int before = errno;
  close(-1);
  shred_exit();
  EXPECT(before == EDOM && errno == EBADF);
}

static void passes_stdio_by(void) {
  FILE *file = fopen("/tmp/direct", "w+");
  char buffer[256] = {0};
  setvbuf(file, buffer, _IOFBF, sizeof buffer);
  fputs("user:", file);
  shred_enter(1);
  fputs("hunter2\n", file);
  rewind(file);
  char *line = spool_alloc(32);
  bool same = fgets(line, 32, file) && !strcmp(line, "user:hunter2\n");
  shred_exit();
  EXPECT(same && !strncmp(buffer, "user:", 5) && !memmem(buffer, sizeof buffer, "hunter", 6));
  fclose(file);
}

static void hand_over(void *where) { *(void **)where = opaque(&where); }

static void runs_shred_call(void) {
  void *address;
  EXPECT(!shred_call(3, hand_over, &address));
  EXPECT_IN_POOL(address);
}

// Below, an address passes through a number, or its test would become part of the shred.
SHRED_SENSITIVE(4) static unsigned char pin[4];

static void set_pin(int start) {
  for (int i = 0; i < 4; i++) pin[i] = start + i;
}

static int pin_sum(void) { return pin[0] + pin[1] + pin[2] + pin[3]; }

static void makes_shreds_for_sensitive_variables(void) {
  set_pin(1);
  pin[0]++;
  free(malloc(1));
  pin[0]--;
  void *address = (void *)((uintptr_t)opaque(pin) + 1);
  EXPECT_IN_POOL(address);
  EXPECT(pin_sum() == 10);
  shred_enter(4);
  int nested = pin_sum();
  shred_exit();
  EXPECT(nested == 10);
}

static void makes_a_shred_for_a_sensitive_local(void) {
  SHRED_SENSITIVE(5) char line[32];
  int file = open("/tmp/direct", O_RDONLY);
  ssize_t length = read(file, line, sizeof line);
  void *address = (void *)((uintptr_t)opaque(line) + 1);
  free(malloc(1));
  bool kept = !strncmp(line, "user:", 5);
  EXPECT_IN_POOL(address);
  EXPECT(length == 13 && kept);
  close(file);
}

static void *count_in_shreds(void *total) {
  for (int i = 0; i < 50; i++) {
    shred_enter(6);
    int *own = spool_alloc(sizeof *own);
    *own = i;
    __atomic_fetch_add((int *)total, *own + 1, __ATOMIC_RELAXED);
    spool_free(own);
    shred_exit();
  }
  return NULL;
}

static void serves_threads(void) {
  pthread_t threads[3];
  int total = 0;
  for (int i = 0; i < 3; i++) EXPECT(!pthread_create(&threads[i], NULL, count_in_shreds, &total));
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  EXPECT(total == 3 * 50 * 51 / 2);
}

static void say_done(void) { puts(runs_in_section() ? "still inside" : "done"); }

int main(int argc, char **argv) {
  is_protected = argc == 1;
  outlines_onto_the_secure_stack(argc);
  EXPECT(leaves_by(0) == 0 && leaves_by(2) == 20 && leaves_by(5) == 99);
  carries_a_local_between_shreds();
  duplicates_shared_functions();
  calls_through_pointers(twice, argc > 0);
  computes(argc > 0);
  keeps_errno();
  passes_stdio_by();
  runs_shred_call();
  makes_shreds_for_sensitive_variables();
  makes_a_shred_for_a_sensitive_local();
  serves_threads();

  atexit(say_done);
  shred_enter(1);
  exit(0);
}
