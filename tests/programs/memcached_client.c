// SPDX-License-Identifier: MIT
// Starts /memcached, stores a value in it over loopback, and prints the answers.
#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int connect_when_ready(pid_t server) {
  const struct sockaddr_in address = {AF_INET, htons(11211), {htonl(INADDR_LOOPBACK)}};

  while (!waitpid(server, NULL, WNOHANG)) {
    const int line = socket(AF_INET, SOCK_STREAM, 0);

    if (!connect(line, (const struct sockaddr *)&address, sizeof address)) return line;
    close(line);
    usleep(50000);
  }
  errx(1, "memcached has ended");
}

int main(void) {
  const pid_t server = fork();
  char answer[256];
  int status;

  if (!server) {
    execl("/memcached", "memcached", "-u", "nobody", "-l", "localhost", NULL);
    err(1, "/memcached");
  }
  const int line = connect_when_ready(server);
  dprintf(line, "set greeting 0 0 5\r\nhello\r\nget greeting\r\nquit\r\n");
  for (ssize_t length; (length = read(line, answer, sizeof answer)) > 0;) {
    fwrite(answer, 1, length, stdout);
  }
  return kill(server, SIGTERM) || wait(&status) != server || status;
}
