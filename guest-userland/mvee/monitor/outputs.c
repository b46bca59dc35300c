// SPDX-License-Identifier: MIT
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "arguments.h"
#include "heap.h"
#include "signals.h"
#include "tracing.h"

static struct places places_of(struct variant *v, int index) {
  return (struct places){given(index), *argument(&v->regs, index)};
}

// The kernel lets a call succeed that cannot update its timeout, so bytes that are there will do.
static void hand_over(struct variant *v, uint64_t address, const void *output, size_t bytes) {
  static uint8_t present[CHUNK];

  if (poke(v, address, output, bytes) == bytes) return;
  if (peek(v, address, present, bytes) == bytes && !memcmp(present, output, bytes)) return;
  diverge(OUTPUT_NOT_TAKEN, call_name(leader->regs.orig_rax), v->index);
}

static void replicate(struct variant *v, struct places buffer, size_t bytes) {
  static uint8_t chunk[CHUNK];

  for (size_t done = 0, got = CHUNK; done < bytes && got == CHUNK; done += got) {
    got = peek(leader, buffer.leaders + done, chunk, MIN(bytes - done, CHUNK));
    hand_over(v, buffer.followers + done, chunk, got);
  }
}

void replicate_argument(int index, size_t bytes) {
  FOR_FOLLOWERS(v) replicate(v, places_of(v, index), bytes);
}

// With MSG_TRUNC, `bytes` may be more than the parts hold. The lengths are the follower's, since
// the input may have overwritten the leader's.
static void replicate_vector(struct variant *v, struct places vector, size_t count, size_t bytes) {
  for (struct iovec a, b; bytes && count--; vector = after(vector, sizeof a)) {
    if (!peek(leader, vector.leaders, &a, sizeof a) || !peek(v, vector.followers, &b, sizeof b))
      return;
    const size_t length = MIN(b.iov_len, bytes);

    replicate(v, PLACES(a.iov_base, b.iov_base), length);
    bytes -= length;
  }
}

// The kernel writes no more than there was room for, which the follower's length still says.
static void replicate_sized(struct variant *v, struct places buffer, struct places length_at) {
  socklen_t length = 0, room = 0;

  peek(leader, length_at.leaders, &length, sizeof length);
  peek(v, length_at.followers, &room, sizeof room);
  replicate(v, buffer, MIN(length, room));
}

static void replicate_message(struct variant *v, struct places header, size_t bytes) {
  const struct places length_at = after(header, offsetof(struct msghdr, msg_namelen));
  struct msghdr a, b;

  peek(leader, header.leaders, &a, sizeof a);
  peek(v, header.followers, &b, sizeof b);
  if (b.msg_name) replicate_sized(v, PLACES(a.msg_name, b.msg_name), length_at);
  replicate_vector(v, PLACES(a.msg_iov, b.msg_iov), b.msg_iovlen, bytes);
  replicate(v, PLACES(a.msg_control, b.msg_control), MIN(a.msg_controllen, b.msg_controllen));
  replicate(v, length_at, sizeof a.msg_namelen);
  replicate(v, after(header, offsetof(struct msghdr, msg_controllen)),
            sizeof(size_t) + sizeof(int));
}

// Data that is a pointer goes back to each variant as its own.
static void replicate_events(struct variant *v, struct places array, size_t count) {
  static struct epoll_event events[CHUNK / sizeof(struct epoll_event)];

  for (size_t part; count; count -= part, array = after(array, part * sizeof *events)) {
    part = MIN(count, COUNT(events));
    peek(leader, array.leaders, events, part * sizeof *events);
    for (size_t i = 0; i < part; i++) events[i].data.u64 = own_data(v, events[i].data.u64);
    hand_over(v, array.followers, events, part * sizeof *events);
  }
}

static void replicate_output(struct variant *v, const struct call *call, int i, size_t result) {
  const struct argument *a = &call->arguments[i];
  const struct places buffer = places_of(v, i);

  switch (buffer.leaders ? a->kind : UNUSED) {
    case OUT:
    case LOCK:
    case IN_OUT:
    case SELECTED: return replicate(v, buffer, size_of(call, i));
    // A result may say how much there would have been.
    case FILLED: return replicate(v, buffer, MIN(a->unit * result, size_of(call, i)));
    case SCATTER: return replicate_vector(v, buffer, (uint32_t)given(i + 1), result);
    case RECEIVED: return replicate_message(v, buffer, result);
    case SIZED: return replicate_sized(v, buffer, places_of(v, i + 1));
    case POLLED: return replicate(v, buffer, (uint32_t)given(i + 1) * sizeof(struct pollfd));
    case EVENTS: return replicate_events(v, buffer, result);
    default: return;
  }
}

void replicate_outputs(const struct call *call, long result) {
  if (is_error(result) && !(is_interrupted(result) && call->flags & OUTPUT_IF_INTERRUPTED)) return;
  FOR_FOLLOWERS(v) {
    for (int i = 0; i < 6; i++) replicate_output(v, call, i, result);
  }
}
