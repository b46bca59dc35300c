// SPDX-License-Identifier: GPL-2.0-or-later
#include "copies.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace pinfold::plugin {
namespace {

double seconds(timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

}  // namespace

void make_copies(const QemuTimingHost& host) {
  std::fputs("pinfold: booted\n", stderr);
  while (std::getchar() != EOF) {
    const int copy = host.fork();
    if (!copy) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      return;
    }
    int status;
    rusage usage;
    if (copy < 0 || wait4(copy, &status, 0, &usage) < 0) {
      std::perror("pinfold plugin: the machine could not be copied");
      std::_Exit(1);
    }
    std::fprintf(stderr, "pinfold: ended %d %f %ld\n", status,
                 seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss);
  }
  std::_Exit(0);
}

}  // namespace pinfold::plugin
