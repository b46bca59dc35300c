// SPDX-License-Identifier: MIT
// A bounded queue of pointers, whose users sleep while it is full or empty.
#ifndef QUEUE_H
#define QUEUE_H

#include <stddef.h>

struct queue;

// The caller brings the memory, and so decides who can reach the queue.
size_t queue_bytes(int depth);
struct queue *queue_init(void *memory, int depth, int producers);

void queue_put(struct queue *queue, void *item);
// Each producer calls this once, after its last item.
void queue_close(struct queue *queue);
// Returns NULL once the queue is empty and every producer has closed it.
void *queue_take(struct queue *queue);

#endif
