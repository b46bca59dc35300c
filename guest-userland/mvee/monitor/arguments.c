// SPDX-License-Identifier: MIT
#include "arguments.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "heap.h"
#include "tracing.h"

// Most strings are shorter.
#define FIRST_LOOK 256

static uint8_t ours[CHUNK] __attribute__((aligned(8))), theirs[CHUNK] __attribute__((aligned(8)));

// What is being compared, for the message.
static struct {
  const struct call *call;
  int index;
  struct variant *follower;
} at;

static _Noreturn void differs(const char *part, uint64_t leaders, uint64_t followers) {
  diverge(ARGUMENT_DIFFERS, at.call->name, at.index + 1, part, leaders, followers,
          at.follower->index);
}

static void compare_word(const char *part, uint64_t leaders, uint64_t followers) {
  if (!equivalent(at.follower, followers, leaders)) differs(part, leaders, followers);
}

static void compare_block(const char *part, uint64_t leaders, uint64_t followers) {
  if (!is_one_block(at.follower, followers, leaders)) differs(part, leaders, followers);
}

static void compare_number(const char *part, uint64_t leaders, uint64_t followers) {
  if (leaders != followers) differs(part, leaders, followers);
}

static struct places compare_places(const char *part, struct places buffer) {
  if (neutral_buffer(leader->base, buffer.leaders) !=
      neutral_buffer(at.follower->base, buffer.followers)) {
    differs(part, buffer.leaders, buffer.followers);
  }
  return buffer;
}

void refuse_shared(uint64_t pointer) {
  if (is_shared(pointer)) refuse("%s with a buffer in shared memory", at.call->name);
}

// Fills `ours` and `theirs`, and returns how much could be read.
static size_t load(struct places buffer, size_t bytes) {
  const size_t got = peek(leader, buffer.leaders, ours, bytes);
  const size_t other = peek(at.follower, buffer.followers, theirs, bytes);

  if (got != other) differs("'s readable length", got, other);
  return got;
}

// For a structure that holds pointers. Returns whether all of it could be read.
static bool load_private(struct places buffer, size_t bytes) {
  refuse_shared(buffer.leaders);
  return load(buffer, bytes) == bytes;
}

// Where the first word that was loaded points.
static struct places loaded_pointer(void) {
  refuse_shared(*(uint64_t *)ours);
  return compare_places("'s pointer", PLACES(*(uint64_t *)ours, *(uint64_t *)theirs));
}

static void compare_loaded(size_t from, size_t bytes, size_t before) {
  if (!memcmp(ours + from, theirs + from, bytes)) return;
  while (ours[from] == theirs[from]) from++;
  differs(text("'s byte %zu", before + from), ours[from], theirs[from]);
}

static void compare_bytes(struct places buffer, size_t bytes) {
  for (size_t done = 0, got = CHUNK; done < bytes && got == CHUNK; done += got) {
    got = load(after(buffer, done), bytes - done < CHUNK ? bytes - done : CHUNK);
    compare_loaded(0, got, done);
  }
}

// No look crosses a page in either variant, for the next one may not exist.
static void compare_string(struct places rest) {
  for (size_t done = 0, got;; done += got, rest = after(rest, got)) {
    got = load(rest, piece_at(rest.leaders, piece_at(rest.followers, done + FIRST_LOOK)));
    const uint8_t *end = memchr(ours, 0, got);

    compare_loaded(0, end ? (size_t)(end - ours) + 1 : got, done);
    if (end || !got) return;
  }
}

static void compare_words(struct places buffer, size_t bytes) {
  const uint64_t *a = (void *)ours, *b = (void *)theirs;

  if (!load_private(buffer, bytes)) return;
  for (size_t i = 0; i < bytes / 8; i++) {
    if (!equivalent(at.follower, b[i], a[i])) differs(text("'s word %zu", i), a[i], b[i]);
  }
}

static void compare_strings(struct places list) {
  for (struct places string; load_private(list, 8) && (string = loaded_pointer()).leaders;
       list = after(list, 8)) {
    compare_string(string);
  }
}

static void compare_vector(struct places vector, size_t count, bool contents) {
  static struct iovec a[UIO_MAXIOV], b[UIO_MAXIOV];

  if (count > UIO_MAXIOV || !load_private(vector, count * sizeof *a)) return;
  memcpy(a, ours, count * sizeof *a), memcpy(b, theirs, count * sizeof *b);
  for (size_t i = 0; i < count; i++) {
    const struct places part = compare_places("'s iov_base", PLACES(a[i].iov_base, b[i].iov_base));

    compare_number("'s iov_len", a[i].iov_len, b[i].iov_len);
    if (contents) compare_bytes(part, a[i].iov_len);
  }
}

// Programs leave the rest of a path, and the padding of an IPv4 address, as they find it.
static void compare_address(struct places buffer, size_t bytes) {
  const struct sockaddr_un *local = (void *)ours;

  bytes = load(buffer,
               bytes < sizeof(struct sockaddr_storage) ? bytes : sizeof(struct sockaddr_storage));
  if (bytes > 8 && local->sun_family == AF_INET) bytes = 8;
  if (bytes > 2 && local->sun_family == AF_UNIX && *local->sun_path) {
    const size_t length = strnlen(local->sun_path, bytes - 2);

    if (length < bytes - 2) bytes = 3 + length;
  }
  compare_loaded(0, bytes, 0);
}

static void compare_control(struct places buffer, size_t bytes) {
  bytes = load(buffer, bytes < CHUNK ? bytes : CHUNK);
  for (size_t next = 0; next + sizeof(struct cmsghdr) <= bytes;) {
    const size_t length = ((struct cmsghdr *)(ours + next))->cmsg_len;

    compare_loaded(next, sizeof(struct cmsghdr), 0);
    if (length < sizeof(struct cmsghdr) || length > bytes - next) return;
    compare_loaded(next, length, 0);
    next += CMSG_ALIGN(length);
  }
}

static void compare_message(struct places buffer, bool contents) {
  struct msghdr a, b;
  struct iovec part;

  if (!load_private(buffer, sizeof a)) return;
  memcpy(&a, ours, sizeof a), memcpy(&b, theirs, sizeof b);
  const struct places name = compare_places("'s msg_name", PLACES(a.msg_name, b.msg_name)),
                      vector = compare_places("'s msg_iov", PLACES(a.msg_iov, b.msg_iov)),
                      control =
                          compare_places("'s msg_control", PLACES(a.msg_control, b.msg_control));

  compare_number("'s msg_iovlen", a.msg_iovlen, b.msg_iovlen);
  compare_number("'s msg_controllen", a.msg_controllen, b.msg_controllen);
  if (a.msg_name) compare_number("'s msg_namelen", a.msg_namelen, b.msg_namelen);
  refuse_shared(name.leaders), refuse_shared(control.leaders);
  for (size_t i = 0; i < a.msg_iovlen && i < UIO_MAXIOV; i++) {
    if (peek(leader, (uint64_t)(a.msg_iov + i), &part, sizeof part)) {
      refuse_shared((uint64_t)part.iov_base);
    }
  }
  compare_vector(vector, a.msg_iovlen, contents);
  if (!contents) return;
  if (a.msg_name) compare_address(name, a.msg_namelen);
  compare_control(control, a.msg_controllen);
}

static void compare_polled(struct places buffer, size_t count) {
  for (size_t done = 0, got = CHUNK, bytes = count * 8; done < bytes && got == CHUNK; done += got) {
    got = load(after(buffer, done), bytes - done < CHUNK ? bytes - done : CHUNK);
    for (size_t i = 0; i < got; i += 8) compare_loaded(i, offsetof(struct pollfd, revents), done);
  }
}

// A union of an int and a pointer. Where a program sets only the int, the other half is a leftover,
// which must not look like a pointer when the kernel hands it back.
static void compare_data(uint64_t address, uint64_t leaders, uint64_t followers) {
  if ((uint32_t)leaders == (uint32_t)followers && leaders != followers &&
      !equivalent(at.follower, followers, leaders)) {
    poke(leader, address + 4, &(uint32_t){0}, 4);
    return;
  }
  compare_block("'s data", leaders, followers);
  note_data(at.follower, followers, leaders);
}

static void compare_event(struct places buffer) {
  const struct epoll_event *a = (void *)ours, *b = (void *)theirs;

  if (load(buffer, sizeof *a) < sizeof *a) return;
  compare_word("'s events", a->events, b->events);
  compare_data(buffer.leaders + offsetof(struct epoll_event, data), a->data.u64, b->data.u64);
}

static void compare_notice(struct places buffer) {
  const struct sigevent *a = (void *)ours, *b = (void *)theirs;

  if (load(buffer, sizeof *a) < sizeof *a) return;
  compare_number("'s kind", a->sigev_notify, b->sigev_notify);
  if (a->sigev_notify == SIGEV_NONE) return;
  compare_number("'s signal", a->sigev_signo, b->sigev_signo);
  compare_data(buffer.leaders, (uint64_t)a->sigev_value.sival_ptr,
               (uint64_t)b->sigev_value.sival_ptr);
}

static void compare_stamps(struct places buffer) {
  const struct timespec *a = (void *)ours, *b = (void *)theirs;

  if (load(buffer, 2 * sizeof *a) < 2 * sizeof *a) return;
  for (int i = 0; i < 2; i++) {
    compare_number("'s nanoseconds", a[i].tv_nsec, b[i].tv_nsec);
    if (a[i].tv_nsec == UTIME_NOW || a[i].tv_nsec == UTIME_OMIT) continue;
    compare_number("'s seconds", a[i].tv_sec, b[i].tv_sec);
  }
}

static void compare_stack(struct places buffer) {
  const stack_t *a = (void *)ours, *b = (void *)theirs;

  if (load(buffer, sizeof *a) < sizeof *a) return;
  compare_number("'s ss_flags", a->ss_flags, b->ss_flags);
  if (a->ss_flags & SS_DISABLE) return;
  compare_places("'s ss_sp", PLACES(a->ss_sp, b->ss_sp));
  compare_number("'s ss_size", a->ss_size, b->ss_size);
}

static void compare_mask_pair(struct places buffer) {
  if (!load_private(buffer, 16)) return;
  compare_number("'s size", ((uint64_t *)ours)[1], ((uint64_t *)theirs)[1]);
  const struct places mask = loaded_pointer();

  if (mask.leaders) compare_bytes(mask, 8);
}

// The kernel stops at the end of its table, so programs get away with a count beyond their sets.
static size_t set_bytes(void) {
  const int asked = given(0);
  const int room = asked > FD_SETSIZE ? status_of(leader->pid, "FDSize: %lu") : FD_SETSIZE;

  return asked < 0 ? 0 : ((asked < room ? asked : room) + 63ul) / 64 * 8;
}

size_t size_of(const struct call *call, int index) {
  const struct argument *a = &call->arguments[index];

  if (a->kind == SELECTED) return set_bytes();
  if (!a->count) return a->unit;
  const uint64_t count = given(a->count - 1);

  return a->unit * (call->arguments[a->count - 1].kind == INT ? (uint32_t)count : count);
}

static void compare_argument(const struct argument *a, uint64_t leaders, uint64_t followers) {
  const struct places buffer = {leaders, followers};

  switch (a->kind) {
    case UNUSED: return;
    case INT: return compare_number("", (uint32_t)leaders, (uint32_t)followers);
    case LONG: return compare_number("", leaders, followers);
    case WORD: return compare_word("", leaders, followers);
    case BLOCK: return compare_block("", leaders, followers);
    default: compare_places("", buffer);
  }
  if (!leaders) return;
  switch (a->kind) {
    case STRING: return compare_string(buffer);
    case STRINGS: return compare_strings(buffer);
    case IN:
    case IN_OUT:
    case SELECTED: return compare_bytes(buffer, size_of(at.call, at.index));
    case WORDS: return compare_words(buffer, size_of(at.call, at.index));
    case GATHER:
    case SCATTER: return compare_vector(buffer, (uint32_t)given(at.index + 1), a->kind == GATHER);
    case SENT:
    case RECEIVED: return compare_message(buffer, a->kind == SENT);
    case ADDRESS: return compare_address(buffer, (uint32_t)given(at.index + 1));
    case POLLED: return compare_polled(buffer, (uint32_t)given(at.index + 1));
    case LOCK: return compare_bytes(buffer, 4), compare_bytes(after(buffer, 8), 16);
    case SIZED: return refuse_shared(given(at.index + 1));
    case EVENT: return compare_event(buffer);
    case NOTICE: return compare_notice(buffer);
    case STAMPS: return compare_stamps(buffer);
    case STACK: return compare_stack(buffer);
    case MASK_PAIR: return compare_mask_pair(buffer);
    default: return;
  }
}

void compare_arguments(const struct call *call) {
  at.call = call;
  FOR_FOLLOWERS(v) {
    at.follower = v;
    // Lengths follow their buffers, and a wrong length says more than the bytes behind it.
    for (at.index = 5; at.index >= 0; at.index--) {
      compare_argument(&call->arguments[at.index], given(at.index), *argument(&v->regs, at.index));
    }
  }
}
