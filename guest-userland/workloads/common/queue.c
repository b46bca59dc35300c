// SPDX-License-Identifier: MIT
#include "queue.h"

#include <pthread.h>

#include "workload.h"

struct queue {
  pthread_mutex_t lock;  // guards all the rest
  pthread_cond_t has_item, has_room;
  int depth, producers, first, count;
  void *items[];
};

size_t queue_bytes(int depth) { return sizeof(struct queue) + depth * sizeof(void *); }

struct queue *queue_init(void *memory, int depth, int producers) {
  struct queue *queue = memory;

  REQUIRE(queue);
  *queue = (struct queue){.depth = depth, .producers = producers};
  pthread_mutex_init(&queue->lock, NULL);
  pthread_cond_init(&queue->has_item, NULL);
  pthread_cond_init(&queue->has_room, NULL);
  return queue;
}

void queue_put(struct queue *queue, void *item) {
  pthread_mutex_lock(&queue->lock);
  while (queue->count == queue->depth) pthread_cond_wait(&queue->has_room, &queue->lock);
  queue->items[(queue->first + queue->count++) % queue->depth] = item;
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_signal(&queue->has_item);
}

void queue_close(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  if (!--queue->producers) pthread_cond_broadcast(&queue->has_item);
  pthread_mutex_unlock(&queue->lock);
}

void *queue_take(struct queue *queue) {
  void *item = NULL;

  pthread_mutex_lock(&queue->lock);
  while (!queue->count && queue->producers) pthread_cond_wait(&queue->has_item, &queue->lock);
  if (queue->count) {
    item = queue->items[queue->first];
    queue->first = (queue->first + 1) % queue->depth;
    queue->count--;
  }
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_signal(&queue->has_room);
  return item;
}
