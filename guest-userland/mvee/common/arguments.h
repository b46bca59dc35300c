// SPDX-License-Identifier: MIT
// What a system call's argument is. The monitor's table says so, to itself and to the agent.
#ifndef MVEE_ARGUMENTS_H
#define MVEE_ARGUMENTS_H

enum __attribute__((packed)) kind {
  UNUSED,
  INT,
  LONG,       //
  WORD,       // a pointer of which only the place is compared
  BLOCK,      // the same, but one into the heap may have a drift
  POINTER,    // one that the kernel follows, as it does all below: see neutral_buffer()
  STRING,     //
  STRINGS,    // as argv
  IN,         // these four are `unit` bytes, times the argument `count` if there is one
  OUT,        //
  IN_OUT,     //
  WORDS,      // an input in which each word may be a pointer
  FILLED,     // an output of `unit` bytes times the result
  GATHER,     // an iovec
  SCATTER,    //
  SENT,       // a msghdr
  RECEIVED,   //
  ADDRESS,    // of a socket, with its length next
  SIZED,      // an output, with a pointer to its length next
  POLLED,     // an array of pollfd
  SELECTED,   // an fd_set
  LOCK,       // a struct flock, which is an output too if there is a `unit`
  EVENT,      // an epoll_event
  EVENTS,     // as many of them as the result says
  NOTICE,     // a sigevent
  STAMPS,     // a file's two times
  STACK,      // a stack_t
  MASK_PAIR,  // a pointer to a signal mask, and its size
};

struct argument {
  enum kind kind;
  unsigned short unit;
  // From 1, or 0 for none.
  unsigned char count;
};

#endif
