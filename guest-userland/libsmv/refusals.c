// SPDX-License-Identifier: MIT
#include "refusals.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unwind.h>

#include "function_names.h"
#include "request.h"
#include "signal_frame.h"

#define MAX_FRAMES 32

// With no stream and no malloc(), whose locks the thread may hold.
__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
  char line[512];
  va_list values;

  va_start(values, format);
  vsnprintf(line, sizeof line, format, values);
  va_end(values);
  const size_t bytes = strlen(line);
  line[bytes] = '\n';
  (void)!write(STDERR_FILENO, line, bytes + 1);
}

static void say_frame(int number, uintptr_t code) {
  struct function_name found = function_name_at(code);

  say("smv:   #%d %s (%s+%#tx)", number, found.function, found.file, found.address);
}

struct trace {
  uintptr_t refused_at;
  // 0 while the frames are still those of the handler.
  int next;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *context) {
  struct trace *trace = context;
  const uintptr_t code = _Unwind_GetIP(frame);

  // A return address may already belong to the next line or function.
  if (trace->next && code) say_frame(trace->next++, code - 1);
  if (!trace->next && code == trace->refused_at) trace->next = 1;
  return trace->next < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void say_stack(ucontext_t *frame) {
  say_frame(0, *place_in(frame));
  *place_in(frame) += UNWINDER_STEPS_BACK;
  _Unwind_Backtrace(visit, &(struct trace){.refused_at = *place_in(frame)});
  *place_in(frame) -= UNWINDER_STEPS_BACK;
}

static void describe(const void *address) {
  static const char *const rights[] = {"no access", "read", "read and write"};
  const long domain = smv_request(SMV_WHICH_DOMAIN, (long)address, 0, 0);
  const long answer = smv_request(SMV_GET, domain, SMV_SELF, 0), has = answer < 0 ? 0 : answer;
  const bool has_all = has & SMV_WRITE && has & SMV_EXECUTE;

  say("smv: thread %d in view %ld was refused %p in domain %ld, where its view has %s%s%s",
      gettid(), smv_request(SMV_WHICH_VIEW, 0, 0, 0), address, domain,
      rights[has & SMV_WRITE ? 2 : !!(has & (SMV_READ | SMV_EXECUTE))],
      has & SMV_EXECUTE ? " and execute" : "",
      has_all ? ", so it is the page's own protection that refused" : "");
}

// Afterwards the access is repeated, with no handler, and ends the process as it would have.
static void report(int number, siginfo_t *cause, void *frame) {
  static atomic_flag is_reporting;

  // A second thread would end the process before the first has finished.
  while (atomic_flag_test_and_set(&is_reporting)) pause();
  if (cause->si_code == SEGV_ACCERR) {
    describe(cause->si_addr);
    say_stack(frame);
  }
  signal(SIGSEGV, SIG_DFL);
  if (cause->si_code <= 0) raise(SIGSEGV);
}

void refusals_watch(void) {
  const struct sigaction ours = {.sa_sigaction = report, .sa_flags = SA_SIGINFO};
  struct sigaction before;

  if (settings.debug && !sigaction(SIGSEGV, NULL, &before) && before.sa_handler == SIG_DFL) {
    sigaction(SIGSEGV, &ours, NULL);
  }
}

void refusals_watch_thread(void) {
  sigset_t only;

  if (!settings.debug) return;
  sigemptyset(&only);
  sigaddset(&only, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}
