// SPDX-License-Identifier: MIT
// SQLite with a pool for each connection, which holds its database. The region is "transactions".
//
// A thread has connections of its own. A transaction moves money between two accounts, and each of
// its statements is a shred.
#include <sqlite3.h>
#include <stdlib.h>

#include "workload.h"

#define ACCOUNTS 256

enum { BEGIN, BOOK, COMMIT, DIGEST, STATEMENTS };

static const char *const statements[] = {
    [BEGIN] = "BEGIN",
    [BOOK] = "UPDATE accounts SET balance = balance + ?2 WHERE id = ?1",
    [COMMIT] = "COMMIT",
    [DIGEST] = "SELECT sum(balance), sum(id * balance) FROM accounts",
};

static const char schema[] =
    "CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER, owner TEXT);"
    "WITH RECURSIVE ids(id) AS (VALUES (0) UNION ALL SELECT id + 1 FROM ids LIMIT 256)"
    "INSERT INTO accounts SELECT id, 0, printf('%64d', id) FROM ids";

static long threads, connections = 8, transactions = 200;

static const struct option_row options[] = {
    {"threads", &threads, 0, 64, "threads, or 0 for one on each core"},
    {"connections", &connections, 1, 256, "connections of each thread"},
    {"transactions", &transactions, 1, 1 << 30, "transactions that each thread makes"},
    {0},
};

// By pool.
static sqlite3_stmt *(*prepared)[STATEMENTS];

static void open_connection(int pool) {
  sqlite3 *database;

  enter_pool(pool);
  REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
  REQUIRE(sqlite3_exec(database, schema, NULL, NULL, NULL) == SQLITE_OK);
  for (int i = 0; i < STATEMENTS; i++) {
    REQUIRE(sqlite3_prepare_v2(database, statements[i], -1, &prepared[pool][i], NULL) == SQLITE_OK);
  }
  exit_pool();
}

static void execute(int pool, int which, int account, int amount) {
  sqlite3_stmt *statement = prepared[pool][which];

  enter_pool(pool);
  if (which == BOOK)
    sqlite3_bind_int(statement, 1, account), sqlite3_bind_int(statement, 2, amount);
  REQUIRE(sqlite3_step(statement) == SQLITE_DONE);
  sqlite3_reset(statement);
  exit_pool();
}

static void transact(int thread) {
  uint32_t random = random_stream(1 + thread);

  for (long i = 0; i < transactions; i++) {
    const int pool = thread * connections + random_below(&random, connections);
    const int amount = random_below(&random, 1000);

    execute(pool, BEGIN, 0, 0);
    execute(pool, BOOK, random_below(&random, ACCOUNTS), -amount);
    execute(pool, BOOK, random_below(&random, ACCOUNTS), amount);
    execute(pool, COMMIT, 0, 0);
  }
}

static uint32_t digest_of(int pool) {
  sqlite3_stmt *statement = prepared[pool][DIGEST];

  enter_pool(pool);
  REQUIRE(sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_int64(statement, 0) == 0);
  const uint32_t digest = sqlite3_column_int64(statement, 1);
  exit_pool();
  return digest;
}

int main(int argc, char **argv) {
  uint32_t sum = 0;

  parse_options(argv, options);
  if (!threads) threads = core_count();
  // Otherwise all connections would share a lock for each allocation.
  REQUIRE(sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) == SQLITE_OK);
  REQUIRE(prepared = calloc(threads * connections, sizeof *prepared));
  for (int pool = 0; pool < threads * connections; pool++) open_connection(pool);

  run_threads("transactions", threads, transact);

  for (int pool = 0; pool < threads * connections; pool++) sum = sum * 31 + digest_of(pool);
  printf("checksum %08x\n", sum);
  return 0;
}
