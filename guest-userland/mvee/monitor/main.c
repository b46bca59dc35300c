// SPDX-License-Identifier: MIT
// The command line, and the supervisor: the parent of all monitors, which lives as long as any.
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "children.h"
#include "profile.h"
#include "tracing.h"

struct options options = {
    .variants = 2, .shadow = true, .patch = true, .ahead = 32, .patience_seconds = 10, .log = -1};
struct common *common;
PER_THREAD struct variant variants[MAX_VARIANTS];

static const char USAGE[] =
    "usage: mvee [OPTION]... PROGRAM [ARGUMENT]...\n"
    "  --variants N           from 2 to 4 (2)\n"
    "  --monitoring MODE      lockstep, or relaxed: leave harmless calls to the agent (lockstep)\n"
    "  --handling MODE        of shared memory: fault, wrapped or guarded (fault)\n"
    "  --shadow on|off        let the variants keep pointers in shared memory (on)\n"
    "  --read-ahead N         reads by which the leader may be ahead, from 0 to 63 (32)\n"
    "  --patience N           CPU seconds by which a variant may be late for a rendezvous (10)\n"
    "  --log FILE             add the accessing instructions to this profile; - is standard error\n"
    "  --access-profile FILE  patch the instructions in such a profile at load time\n"
    "  --patching on|off      patch an instruction once it has trapped often (on)\n"
    "  --agent FILE           the agent (libmvee.so, beside this program)\n";

static _Noreturn void bad_usage(const char *problem) {
  fprintf(stderr, "mvee: %s\n%s", problem, USAGE);
  exit(2);
}

static int number(const char *name, int low, int high) {
  char *rest;
  const long value = strtol(optarg, &rest, 10);

  if (rest != optarg && !*rest && value >= low && value <= high) return value;
  bad_usage(text("--%s must be from %d to %d, not '%s'", name, low, high, optarg));
}

static int choice(const char *name, const char *const *choices) {
  for (int i = 0; choices[i]; i++) {
    if (!strcasecmp(optarg, choices[i])) return i;
  }
  bad_usage(text("--%s cannot be '%s'", name, optarg));
}

static const char *existing(const char *path) {
  return realpath(path, NULL) ?: (bad_usage(text("%s: %m", path)), NULL);
}

static int open_log(void) {
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
  const int file = strcmp(optarg, "-") ? open(optarg, flags, 0666) : STDERR_FILENO;

  if (file < 0) bad_usage(text("%s: %m", optarg));
  if (!strcmp(optarg, "-")) return file;
  // Not in the place of a standard descriptor that is closed.
  const int above = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

  close(file);
  return above;
}

static char **parse(int argc, char **argv) {
  static const char *const off_on[] = {"off", "on", NULL};
  static const char *const modes[] = {"fault", "wrapped", "guarded", NULL};
  static const char *const strictness[] = {"lockstep", "relaxed", NULL};
  static const struct option table[] = {
      {"variants", 1, 0, 'v'}, {"monitoring", 1, 0, 'r'},     {"handling", 1, 0, 'm'},
      {"shadow", 1, 0, 's'},   {"read-ahead", 1, 0, 'a'},     {"patience", 1, 0, 't'},
      {"log", 1, 0, 'l'},      {"access-profile", 1, 0, 'i'}, {"patching", 1, 0, 'p'},
      {"agent", 1, 0, 'g'},    {"help", 0, 0, 'h'},           {0, 0, 0, 0}};

  for (int found, word = 1; (found = getopt_long(argc, argv, "+:h", table, NULL)) != -1;
       word = optind) {
    switch (found) {
      case 'v': options.variants = number("variants", 2, MAX_VARIANTS); break;
      case 'r': options.relaxed = choice("monitoring", strictness); break;
      case 'm': options.handling = choice("handling", modes); break;
      case 's': options.shadow = choice("shadow", off_on); break;
      case 'a': options.ahead = number("read-ahead", 0, SLOTS - 1); break;
      case 't': options.patience_seconds = number("patience", 1, 1 << 20); break;
      case 'l': options.log = open_log(); break;
      case 'i': options.sites = existing(optarg); break;
      case 'p': options.patch = choice("patching", off_on); break;
      case 'g': options.agent = existing(optarg); break;
      case 'h': fputs(USAGE, stdout); exit(0);
      case ':': bad_usage(text("%s needs a value", argv[optind - 1]));
      default: bad_usage(text("there is no option %s", argv[word]));
    }
  }
  if (optind == argc) bad_usage("name a program");
  if (options.handling == BY_FAULT && options.sites) {
    bad_usage("--access-profile needs --handling wrapped or guarded");
  }
  if (wants_agent() && !options.agent) {
    options.agent = existing(text("%s/libmvee.so", dirname((char *)existing("/proc/self/exe"))));
  }
  if (wants_agent() && strpbrk(options.agent, " :")) {
    bad_usage(
        text("%s cannot be preloaded: move it to a path without spaces or colons", options.agent));
  }
  return argv + optind;
}

static bool asks_to_end(int signal) {
  struct sigaction inherited;

  sigaction(signal, NULL, &inherited);
  return inherited.sa_handler != SIG_IGN &&
         (signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT);
}

// Returns false if the first process is not there to take it. What a terminal or the program sends
// to the group has reached the leader already.
static bool pass_on(const siginfo_t *s) {
  if (s->si_code == SI_USER && s->si_pid && s->si_pid == common->group_sender) return true;
  if (!common->first_leader || common->first_status >= 0) return false;
  return s->si_signo == SIGCHLD || s->si_code > 0 || !kill(common->first_leader, s->si_signo);
}

// Returns a wait status.
static int supervise(const sigset_t *all) {
  for (;;) {
    siginfo_t signal;
    int status;
    pid_t monitor;

    if (sigwaitinfo(all, &signal) < 0) continue;
    if (signal.si_signo == SIGTSTP) raise(SIGSTOP);
    if (!pass_on(&signal) && asks_to_end(signal.si_signo)) return signal.si_signo;
    while ((monitor = waitpid(-1, &status, WNOHANG)) > 0) {
      if (WIFSIGNALED(status)) broken("a monitor was killed (%s)", strsignal(WTERMSIG(status)));
      if (status) exit(common->stopped);
    }
    if (monitor < 0) return common->first_status;
  }
}

static _Noreturn void end_like(int status) {
  sigset_t fatal;

  if (WIFEXITED(status)) exit(WEXITSTATUS(status));
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(WTERMSIG(status), SIG_DFL);
  sigemptyset(&fatal);
  sigaddset(&fatal, WTERMSIG(status));
  sigprocmask(SIG_UNBLOCK, &fatal, NULL);
  raise(WTERMSIG(status));
  exit(128 + WTERMSIG(status));
}

int main(int argc, char **argv) {
  char **command = parse(argc, argv);
  sigset_t all, original;

  common = mmap(NULL, sizeof *common, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (common == MAP_FAILED) bad_usage(text("mmap: %m"));
  *common = (struct common){.supervisor = getpid(), .first_status = -1};
  const char *problem = options.sites ? read_sites() : NULL;

  if (problem) bad_usage(problem);
  begin_profile();
  choose_bases();

  signal(SIGCHLD, SIG_DFL);
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &original);
  if (!must(fork(), "fork")) {
    start_program(command, &original);
    watch();
  }
  close_programs_files();
  end_like(supervise(&all));
}
