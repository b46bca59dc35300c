// SPDX-License-Identifier: MIT
// Comparing what a call takes, and replicating what it gives. A buffer in shared memory needs
// neither: peek() and poke() find nothing there, and all variants see the same one.
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "calls.h"
#include "signals.h"
#include "tracing.h"

#define CHUNK (64 << 10)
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
  diverge("%s: argument %d%s is %#lx in the leader and %#lx in variant %d", at.call->name,
          at.index + 1, part, leaders, followers, at.follower->index);
}

static void compare_word(const char *part, uint64_t leaders, uint64_t followers) {
  if (!equivalent(at.follower, followers, leaders)) differs(part, leaders, followers);
}

static void compare_number(const char *part, uint64_t leaders, uint64_t followers) {
  if (leaders != followers) differs(part, leaders, followers);
}

void refuse_shared(uint64_t pointer) {
  if (is_shared(pointer)) refuse("%s with a buffer in shared memory", at.call->name);
}

// Fills `ours` and `theirs`, and returns how much could be read.
static size_t load(uint64_t address, size_t bytes) {
  const size_t got = peek(leader, address, ours, bytes);
  const size_t other = peek(at.follower, counterpart(at.follower, address), theirs, bytes);

  if (got != other) differs("'s readable length", got, other);
  return got;
}

static void compare_loaded(size_t from, size_t bytes, size_t before) {
  if (!memcmp(ours + from, theirs + from, bytes)) return;
  while (ours[from] == theirs[from]) from++;
  differs(text("'s byte %zu", before + from), ours[from], theirs[from]);
}

static void compare_bytes(uint64_t address, size_t bytes) {
  for (size_t done = 0, got = CHUNK; done < bytes && got == CHUNK; done += got) {
    got = load(address + done, bytes - done < CHUNK ? bytes - done : CHUNK);
    compare_loaded(0, got, done);
  }
}

static void compare_string(uint64_t address) {
  for (size_t done = 0, got;
       (got = load(address + done, piece_at(address + done, done + FIRST_LOOK))); done += got) {
    const uint8_t *end = memchr(ours, 0, got);

    compare_loaded(0, end ? (size_t)(end - ours) + 1 : got, done);
    if (end) return;
  }
}

// Leaves the leader's words in `ours`.
static bool compare_words(uint64_t address, size_t bytes) {
  const uint64_t *a = (void *)ours, *b = (void *)theirs;

  refuse_shared(address);
  const size_t got = load(address, bytes);

  for (size_t i = 0; i < got / 8; i++) {
    if (!equivalent(at.follower, b[i], a[i])) differs(text("'s word %zu", i), a[i], b[i]);
  }
  return got == bytes;
}

static void compare_strings(uint64_t list) {
  for (; compare_words(list, 8) && *(uint64_t *)ours; list += 8) {
    refuse_shared(*(uint64_t *)ours);
    compare_string(*(uint64_t *)ours);
  }
}

static void compare_vector(uint64_t vector, size_t count, bool contents) {
  static struct iovec parts[UIO_MAXIOV];

  if (count > UIO_MAXIOV || !compare_words(vector, count * sizeof *parts) || !contents) return;
  memcpy(parts, ours, count * sizeof *parts);
  for (size_t i = 0; i < count; i++) compare_bytes((uint64_t)parts[i].iov_base, parts[i].iov_len);
}

// Programs leave the rest of a path, and the padding of an IPv4 address, as they find it.
static void compare_address(uint64_t address, size_t bytes) {
  const struct sockaddr_un *local = (void *)ours;

  bytes = load(address,
               bytes < sizeof(struct sockaddr_storage) ? bytes : sizeof(struct sockaddr_storage));
  if (bytes > 8 && local->sun_family == AF_INET) bytes = 8;
  if (bytes > 2 && local->sun_family == AF_UNIX && *local->sun_path) {
    const size_t length = strnlen(local->sun_path, bytes - 2);

    if (length < bytes - 2) bytes = 3 + length;
  }
  compare_loaded(0, bytes, 0);
}

static void compare_control(uint64_t address, size_t bytes) {
  bytes = load(address, bytes < CHUNK ? bytes : CHUNK);
  for (size_t next = 0; next + sizeof(struct cmsghdr) <= bytes;) {
    const size_t length = ((struct cmsghdr *)(ours + next))->cmsg_len;

    compare_loaded(next, sizeof(struct cmsghdr), 0);
    if (length < sizeof(struct cmsghdr) || length > bytes - next) return;
    compare_loaded(next, length, 0);
    next += CMSG_ALIGN(length);
  }
}

static void compare_message(uint64_t address, bool contents) {
  struct msghdr a, b;
  struct iovec part;

  refuse_shared(address);
  if (load(address, sizeof a) < sizeof a) return;
  memcpy(&a, ours, sizeof a), memcpy(&b, theirs, sizeof b);
#define FIELD(name) compare_word("'s " #name, (uint64_t)a.name, (uint64_t)b.name)
  FIELD(msg_name), FIELD(msg_iov), FIELD(msg_iovlen), FIELD(msg_control), FIELD(msg_controllen);
  if (a.msg_name) FIELD(msg_namelen);
  refuse_shared((uint64_t)a.msg_name), refuse_shared((uint64_t)a.msg_control);
  for (size_t i = 0; i < a.msg_iovlen && i < UIO_MAXIOV; i++) {
    if (peek(leader, (uint64_t)(a.msg_iov + i), &part, sizeof part)) {
      refuse_shared((uint64_t)part.iov_base);
    }
  }
  compare_vector((uint64_t)a.msg_iov, a.msg_iovlen, contents);
  if (!contents) return;
  if (a.msg_name) compare_address((uint64_t)a.msg_name, a.msg_namelen);
  compare_control((uint64_t)a.msg_control, a.msg_controllen);
}

static void compare_polled(uint64_t address, size_t count) {
  for (size_t done = 0, got = CHUNK, bytes = count * 8; done < bytes && got == CHUNK; done += got) {
    got = load(address + done, bytes - done < CHUNK ? bytes - done : CHUNK);
    for (size_t i = 0; i < got; i += 8) compare_loaded(i, offsetof(struct pollfd, revents), done);
  }
}

// A union of an int and a pointer. Where a program sets only the int, the other half is a leftover,
// which must not look like a pointer when the kernel hands it back.
static void compare_data(uint64_t address, uint64_t leaders, uint64_t followers) {
  if ((uint32_t)leaders != (uint32_t)followers || leaders == followers) {
    compare_word("'s data", leaders, followers);
  } else if (!equivalent(at.follower, followers, leaders)) {
    poke(leader, address + 4, &(uint32_t){0}, 4);
  }
}

static void compare_event(uint64_t address) {
  const struct epoll_event *a = (void *)ours, *b = (void *)theirs;

  if (load(address, sizeof *a) < sizeof *a) return;
  compare_word("'s events", a->events, b->events);
  compare_data(address + offsetof(struct epoll_event, data), a->data.u64, b->data.u64);
}

static void compare_notice(uint64_t address) {
  const struct sigevent *a = (void *)ours, *b = (void *)theirs;

  if (load(address, sizeof *a) < sizeof *a) return;
  compare_number("'s kind", a->sigev_notify, b->sigev_notify);
  if (a->sigev_notify == SIGEV_NONE) return;
  compare_number("'s signal", a->sigev_signo, b->sigev_signo);
  compare_data(address, (uint64_t)a->sigev_value.sival_ptr, (uint64_t)b->sigev_value.sival_ptr);
}

static void compare_stamps(uint64_t address) {
  const struct timespec *a = (void *)ours, *b = (void *)theirs;

  if (load(address, 2 * sizeof *a) < 2 * sizeof *a) return;
  for (int i = 0; i < 2; i++) {
    compare_number("'s nanoseconds", a[i].tv_nsec, b[i].tv_nsec);
    if (a[i].tv_nsec == UTIME_NOW || a[i].tv_nsec == UTIME_OMIT) continue;
    compare_number("'s seconds", a[i].tv_sec, b[i].tv_sec);
  }
}

static void compare_stack(uint64_t address) {
  const stack_t *a = (void *)ours, *b = (void *)theirs;

  if (load(address, sizeof *a) < sizeof *a) return;
  compare_number("'s ss_flags", a->ss_flags, b->ss_flags);
  if (a->ss_flags & SS_DISABLE) return;
  compare_word("'s ss_sp", (uint64_t)a->ss_sp, (uint64_t)b->ss_sp);
  compare_number("'s ss_size", a->ss_size, b->ss_size);
}

static void compare_mask_pair(uint64_t address) {
  if (!compare_words(address, 16)) return;
  refuse_shared(*(uint64_t *)ours);
  if (*(uint64_t *)ours) compare_bytes(*(uint64_t *)ours, 8);
}

// The kernel stops at the end of its table, so programs get away with a count beyond their sets.
static size_t set_bytes(void) {
  const int asked = given(0);
  const int room = asked > FD_SETSIZE ? status_of(leader->pid, "FDSize: %lu") : FD_SETSIZE;

  return asked < 0 ? 0 : ((asked < room ? asked : room) + 63ul) / 64 * 8;
}

static size_t size_of(const struct argument *a) {
  if (a->kind == SELECTED) return set_bytes();
  if (!a->count) return a->unit;
  const uint64_t count = given(a->count - 1);

  return a->unit * (at.call->arguments[a->count - 1].kind == INT ? (uint32_t)count : count);
}

static void compare_argument(const struct argument *a, uint64_t value, uint64_t followers) {
  if (a->kind == INT) value = (uint32_t)value, followers = (uint32_t)followers;
  if (a->kind != UNUSED) (a->kind < WORD ? compare_number : compare_word)("", value, followers);
  if (!value) return;
  switch (a->kind) {
    case STRING: return compare_string(value);
    case STRINGS: return compare_strings(value);
    case IN:
    case IN_OUT:
    case SELECTED: return compare_bytes(value, size_of(a));
    case WORDS: return (void)compare_words(value, size_of(a));
    case GATHER:
    case SCATTER: return compare_vector(value, (uint32_t)given(at.index + 1), a->kind == GATHER);
    case SENT:
    case RECEIVED: return compare_message(value, a->kind == SENT);
    case ADDRESS: return compare_address(value, (uint32_t)given(at.index + 1));
    case POLLED: return compare_polled(value, (uint32_t)given(at.index + 1));
    case LOCK: return compare_bytes(value, 4), compare_bytes(value + 8, 16);
    case SIZED: return refuse_shared(given(at.index + 1));
    case EVENT: return compare_event(value);
    case NOTICE: return compare_notice(value);
    case STAMPS: return compare_stamps(value);
    case STACK: return compare_stack(value);
    case MASK_PAIR: return compare_mask_pair(value);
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

void replicate(uint64_t address, size_t bytes) {
  for (size_t done = 0, got = CHUNK; done < bytes && got == CHUNK; done += got) {
    got = peek(leader, address + done, ours, bytes - done < CHUNK ? bytes - done : CHUNK);
    FOR_FOLLOWERS(v) poke(v, counterpart(v, address + done), ours, got);
  }
}

// With MSG_TRUNC, `bytes` may be more than the parts hold.
static void replicate_vector(uint64_t vector, size_t count, size_t bytes) {
  for (struct iovec part; bytes && count-- && peek(leader, vector, &part, sizeof part);
       vector += sizeof part) {
    if (part.iov_len > bytes) part.iov_len = bytes;
    replicate((uint64_t)part.iov_base, part.iov_len);
    bytes -= part.iov_len;
  }
}

// The kernel writes no more than there was room for, which a follower's length still says.
static void replicate_sized(uint64_t address, uint64_t length_at) {
  socklen_t length = 0, room = 0;

  peek(leader, length_at, &length, sizeof length);
  peek(&variants[1], counterpart(&variants[1], length_at), &room, sizeof room);
  replicate(address, length < room ? length : room);
}

static void replicate_message(uint64_t address, size_t bytes) {
  const uint64_t length_at = address + offsetof(struct msghdr, msg_namelen);
  struct msghdr m;

  peek(leader, address, &m, sizeof m);
  if (m.msg_name) replicate_sized((uint64_t)m.msg_name, length_at);
  replicate_vector((uint64_t)m.msg_iov, m.msg_iovlen, bytes);
  replicate((uint64_t)m.msg_control, m.msg_controllen);
  replicate(length_at, sizeof m.msg_namelen);
  replicate(address + offsetof(struct msghdr, msg_controllen), sizeof(size_t) + sizeof(int));
}

// Data that is a pointer goes back to each variant as its own.
static void replicate_events(uint64_t address, size_t count) {
  const struct epoll_event *a = (void *)ours;
  struct epoll_event *b = (void *)theirs;

  for (size_t part; count; count -= part, address += part * sizeof *a) {
    part = count < CHUNK / sizeof *a ? count : CHUNK / sizeof *a;
    peek(leader, address, ours, part * sizeof *a);
    FOR_FOLLOWERS(v) {
      for (size_t i = 0; i < part; i++) {
        b[i] = a[i];
        b[i].data.u64 = counterpart(v, a[i].data.u64);
      }
      poke(v, counterpart(v, address), b, part * sizeof *a);
    }
  }
}

// A result may say how much there would have been.
static size_t filled(const struct argument *a, size_t result) {
  return a->unit * result < size_of(a) ? a->unit * result : size_of(a);
}

void replicate_outputs(const struct call *call, long result) {
  if (is_error(result) && !(is_interrupted(result) && call->flags & OUTPUT_IF_INTERRUPTED)) return;
  for (int i = 0; i < 6; i++) {
    const struct argument *a = &call->arguments[i];
    const uint64_t value = given(i);

    switch (value ? a->kind : UNUSED) {
      case OUT:
      case LOCK:
      case IN_OUT:
      case SELECTED: replicate(value, size_of(a)); break;
      case FILLED: replicate(value, filled(a, result)); break;
      case SCATTER: replicate_vector(value, (uint32_t)given(i + 1), result); break;
      case RECEIVED: replicate_message(value, result); break;
      case SIZED: replicate_sized(value, given(i + 1)); break;
      case POLLED: replicate(value, (uint32_t)given(i + 1) * sizeof(struct pollfd)); break;
      case EVENTS: replicate_events(value, result); break;
      default: break;
    }
  }
}
