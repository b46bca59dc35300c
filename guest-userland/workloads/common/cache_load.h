// SPDX-License-Identifier: MIT
// A load generator for memcached's text protocol, on a socket in the working folder.
#ifndef CACHE_LOAD_H
#define CACHE_LOAD_H

#include <sys/types.h>

#define CACHE_SOCKET "memcached.socket"
// For the server, which keeps root if it has it.
#define CACHE_ARGUMENTS(threads) "memcached", "-u", "root", "-s", CACHE_SOCKET, "-t", threads, NULL

// Waits for the server, and connects the clients. In the region "requests", each of `threads` makes
// `requests` on its share of them, and checks each answer. Then it ends the server.
void cache_load(pid_t server, long threads, long clients, long requests);

#endif
