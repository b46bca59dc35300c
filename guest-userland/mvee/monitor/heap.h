// SPDX-License-Identifier: MIT
// The variants' heaps, which need not be alike: see DRIFT_UNIT.
#ifndef MVEE_HEAP_H
#define MVEE_HEAP_H

#include "monitor.h"

void forget_heap(void);
// The variant is at brk, which it makes without the others. It has no effect outside its heap.
void move_break(struct variant *v);

// The kernel keeps a word of data for each epoll event and each timer, and has only the leader's.
// The first notes a follower's word, and the second finds it again.
void note_data(const struct variant *v, uint64_t its, uint64_t leaders);
uint64_t own_data(const struct variant *v, uint64_t leaders);
// Whether any such word has had a drift, which only the monitor knows.
bool has_data_with_drift(void);

#endif
