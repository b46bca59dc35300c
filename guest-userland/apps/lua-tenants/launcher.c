// SPDX-License-Identifier: MIT
// Lua with a heap for each tenant, in that tenant's pool. The region is "requests".
//
// Any thread serves any tenant, and a few tenants get most requests. All load one script.
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../common/files.h"
#include "workload.h"
#include "zipf.h"

#define SCRIPT "tenant.lua"
#define TEXT_BYTES 16384
#define REQUEST_BYTES 48

// The digest does not depend on the order of the requests.
static const char script[] =
    "local counts = {}\n"
    "function serve(text)\n"
    "  for word in text:gmatch('%a+') do counts[word] = (counts[word] or 0) + 1 end\n"
    "end\n"
    "function digest()\n"
    "  local sum = 0\n"
    "  for word, count in pairs(counts) do sum = sum + count * count * word:byte(-1) end\n"
    "  return sum\n"
    "end\n";

static long threads, tenant_count = 32, requests = 500;

static const struct option_row options[] = {
    {"threads", &threads, 0, 64, "threads, or 0 for one on each core"},
    {"tenants", &tenant_count, 1, 1024, "tenants"},
    {"requests", &requests, 1, 1 << 30, "requests that each thread serves"},
    {0},
};

static struct tenant {
  pthread_mutex_t lock;
  lua_State *lua;
} *tenants;

static struct zipf popularity;
static char *text;

static void serve(int thread) {
  uint32_t random = random_stream(1 + thread);

  for (long i = 0; i < requests; i++) {
    const int pool = zipf_draw(popularity, &random);
    lua_State *lua = tenants[pool].lua;

    pthread_mutex_lock(&tenants[pool].lock);
    enter_pool(pool);
    lua_getglobal(lua, "serve");
    lua_pushlstring(lua, text + random_below(&random, TEXT_BYTES - REQUEST_BYTES), REQUEST_BYTES);
    REQUIRE(lua_pcall(lua, 1, 0, 0) == LUA_OK);
    exit_pool();
    pthread_mutex_unlock(&tenants[pool].lock);
  }
}

static lua_State *start_tenant(int pool) {
  enter_pool(pool);
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  REQUIRE(luaL_dofile(lua, SCRIPT) == LUA_OK);
  exit_pool();
  return lua;
}

static uint32_t digest_of(int pool) {
  enter_pool(pool);
  REQUIRE(luaL_dostring(tenants[pool].lua, "return digest()") == LUA_OK);
  const uint32_t digest = lua_tointeger(tenants[pool].lua, -1);
  exit_pool();
  return digest;
}

int main(int argc, char **argv) {
  uint32_t sum = 0;

  parse_options(argv, options);
  text = make_text(TEXT_BYTES);
  popularity = zipf_make(tenant_count, 99);
  write_string(SCRIPT, script);
  REQUIRE(chmod(SCRIPT, 0644) == 0);
  REQUIRE(tenants = calloc(tenant_count, sizeof *tenants));
  for (int pool = 0; pool < tenant_count; pool++) {
    tenants[pool] = (struct tenant){PTHREAD_MUTEX_INITIALIZER, start_tenant(pool)};
  }

  run_threads("requests", threads ?: core_count(), serve);

  for (int pool = 0; pool < tenant_count; pool++) sum = sum * 31 + digest_of(pool);
  printf("checksum %08x\n", sum);
  return 0;
}
