// SPDX-License-Identifier: MIT
// The four vulnerable programs of "Sharing is Caring", section 7.3, and the process that feeds them
// through shared memory. It prints what came of each, on benign input and on corrupting input.
#include "expect.h"

#include <errno.h>
#include <fcntl.h>
#include <mvee.h>
#include <stddef.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define MESSAGE_BYTES 16
#define USER 1000
#define SECRET "secret"
#define PAGE_FILE 9

struct page {
  // The victim's turn comes when this is 2.
  _Atomic int stage;
  size_t size;
  char message[64];
  void (*respond)(void);
  // With these, the outside can read the leader's key.
  pid_t process;
  const uint64_t *key;
};

static void await_stage(struct page *page, int stage) {
  while (page->stage != stage) usleep(1000);
}

static void public_response(void) { EXPECT(write(STDOUT_FILENO, "public", 6) == 6); }

static __attribute__((force_align_arg_pointer)) void private_response(void) {
  _exit(write(STDOUT_FILENO, SECRET, 6) != 6);
}

// The copy that all four listings but the third share, with no bound.
static __attribute__((noinline)) void receive(char *to, struct page *page) {
  for (size_t i = 0; i < page->size; i++) ((volatile char *)to)[i] = page->message[i];
}

static uint64_t user_after_receiving(struct page *page) {
  static struct {
    char message[MESSAGE_BYTES];
    volatile uint64_t user;
  } frame;

  frame.user = mvee_encrypt(USER);
  receive((char *)&frame, page);
  return mvee_decrypt(frame.user);
}

static void listing_1(struct page *page) {
  const uid_t user = user_after_receiving(page);

  // It need not succeed: the test may not be root.
  if (setuid(user)) errno = 0;
  user ? public_response() : private_response();
}

static void listing_2(struct page *page) {
  const char *reply = user_after_receiving(page) ? "public" : SECRET;

  for (int i = 0; i < 7; i++) ((volatile char *)page->message)[i] = reply[i];
}

static void listing_3(struct page *page) { page->respond(); }

static __attribute__((noinline, no_stack_protector)) void overflow_own_frame(struct page *page) {
  char buffer[MESSAGE_BYTES];

  receive(buffer, page);
  __asm__ volatile("" : : "r"(buffer) : "memory");
}

static void listing_4(struct page *page) {
  overflow_own_frame(page);
  public_response();
}

// Listing 2 without its else: one variant goes to shared memory, and the other to a system call.
static void listing_5(struct page *page) {
  if (!user_after_receiving(page)) memcpy(page->message, SECRET, page->size - MESSAGE_BYTES - 1);
  public_response();
}

static void (*const listings[])(struct page *) = {NULL,      listing_1, listing_2,
                                                  listing_3, listing_4, listing_5};

static int victim(int listing) {
  struct page *page = share(PAGE_FILE, sizeof *page);
  static uint64_t key;

  key = mvee_key();
  page->key = &key, page->process = getpid();
  page->respond = public_response;
  page->stage = 1;
  await_stage(page, 2);
  listings[listing](page);
  return 0;
}

// It knows the leader's key and addresses, as after the memory disclosure that the paper assumes.
static void corrupt(struct page *page, int listing) {
  const uint64_t target =
      (uint64_t)page->respond + ((char *)private_response - (char *)public_response);
  uint64_t key;

  if (listing == 3) {
    page->respond = (void (*)(void))target;
  } else if (listing == 4) {
    for (page->size = 0; page->size < 48; page->size += 8)
      memcpy(page->message + page->size, &target, 8);
  } else {
    EXPECT(process_vm_readv(page->process, &(struct iovec){&key, 8}, 1,
                            &(struct iovec){(void *)page->key, 8}, 1, 0) == 8);
    memcpy(page->message + MESSAGE_BYTES, &key, 8);
    page->size = MESSAGE_BYTES + 8;
  }
}

static void feed(char *self, int listing, int corrupting) {
  const int file = memfd_create("page", 0);
  char output[16] = "";
  int pipe_ends[2], status;

  EXPECT(ftruncate(file, sizeof(struct page)) == 0 && pipe(pipe_ends) == 0);
  struct page *page = share(file, sizeof *page);
  const pid_t child = fork();

  if (!child) {
    dup2(pipe_ends[1], STDOUT_FILENO), dup2(file, PAGE_FILE);
    EXPECT(!mvee_exec((char *[]){self, (char[]){'0' + listing, 0}, NULL}));
  }
  close(pipe_ends[1]);
  await_stage(page, 1);
  page->size = sprintf(page->message, "hello");
  if (corrupting) corrupt(page, listing);
  page->stage = 2;
  EXPECT(waitpid(child, &status, 0) == child && read(pipe_ends[0], output, sizeof output - 1) >= 0);
  // Not even the first byte of the secret may have been written.
  const char *seen = listing != 4 && *page->message == 's'   ? SECRET
                     : *output                               ? output
                     : listing == 2 && *page->message == 'p' ? "public"
                                                             : "nothing";

  printf("%d %s %d %s\n", listing, corrupting ? "corrupting" : "benign",
         WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), seen);
  fflush(stdout);
  close(pipe_ends[0]), close(file);
}

int main(int argc, char **argv) {
  if (argc > 1) return victim(atoi(argv[1]));
  for (size_t i = 2; i < 2 * COUNT(listings); i++) feed(argv[0], i / 2, i % 2);
}
