// SPDX-License-Identifier: MIT
// Debian's mplayer shows an H.264 video on an X server, to which it passes the frames in shared
// memory. With --variants, only the player runs under the monitor.
#include <fcntl.h>
#include <mvee.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "../common/files.h"
#include "workload.h"

#define PACKAGES "--package mplayer --package ffmpeg --package xvfb --package fonts-dejavu-core"
#define FONT "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
#define MPLAYER "/usr/bin/mplayer"
#define FFMPEG "/usr/bin/ffmpeg"
#define XVFB "/usr/bin/Xvfb"
// Every video repeats one clip of this many frames, since coding takes far longer than playing.
#define CLIP_FRAMES 15
// The videos' frame rates are multiples of the first. The second is also played at full speed.
#define RATE_STEP 30
#define FASTEST_RATE 60

static long width = 1280, height = 720, seconds = 1, lowest = RATE_STEP, highest = 120, subtitles;
// The next command, whose words are apart by spaces.
static char command[2048];

// mplayer looks for no subtitles until the time is later than that of the last video's end, or over
// a second earlier. So every video goes on for a tenth of a second more.
static long frames_at(long rate) { return rate * seconds + rate / 10; }

static __attribute__((format(printf, 1, 2))) void add(const char *format, ...) {
  const size_t used = strlen(command), room = sizeof command - used;
  va_list values;

  va_start(values, format);
  REQUIRE((size_t)vsnprintf(command + used, room, format, values) < room);
  va_end(values);
}

// Starts the command. Its output goes to the file `output`, if there is one.
static pid_t start(bool monitored, const char *output) {
  const pid_t process = fork();

  REQUIRE(process >= 0);
  if (process) {
    *command = 0;
    return process;
  }
  char *words[sizeof command / 2 + 1] = {strtok(command, " ")};

  for (char **word = words + 1; (*word = strtok(NULL, " "));) word++;
  if (output) REQUIRE(freopen(output, "w", stdout) && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0);
  REQUIRE(!(monitored ? mvee_exec(words) : execv(words[0], words)));
  return -1;
}

// The monitor's status says why it stopped the player, so it becomes ours.
static void finish(pid_t process, const char *output) {
  int status;

  REQUIRE(waitpid(process, &status, 0) == process);
  if (!status) return;
  if (output) fputs(read_file(output, NULL), stderr);
  exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

static pid_t start_display(void) {
  char number[8];
  int ready[2];

  REQUIRE(!pipe(ready));
  add(XVFB " :0 -displayfd %d -screen 0 %ldx%ldx24", ready[1], width, height);
  add(" -noreset -nolisten tcp -extension GLX");
  const pid_t display = start(false, "display.log");

  close(ready[1]);
  if (read(ready[0], number, sizeof number) <= 0) finish(display, "display.log");
  REQUIRE(!setenv("DISPLAY", ":0", 1));
  return display;
}

static void code_pictures(void) {
  add(FFMPEG " -v error -f lavfi -i testsrc2=s=%ldx%ld -frames:v %d", width, height, CLIP_FRAMES);
  add(" -preset superfast -bf 0 -threads 1 clip.264");
  finish(start(false, NULL), NULL);

  size_t bytes;
  char *clip = read_file("clip.264", &bytes);
  FILE *pictures = fopen("pictures.264", "w");

  REQUIRE(pictures);
  for (long frame = 0; frame < frames_at(highest); frame += CLIP_FRAMES) {
    REQUIRE(fwrite(clip, bytes, 1, pictures) == 1);
  }
  REQUIRE(!fclose(pictures));
  free(clip);
}

// The sound outlasts what is played, since mplayer drops no frame once it has read all the sound.
static void make_videos(void) {
  add(FFMPEG " -v error -f lavfi -i sine=r=8000:d=%ld", seconds + 5);
  for (long rate = RATE_STEP; rate <= highest; rate += RATE_STEP) {
    add(" -r %ld -i pictures.264", rate);
  }
  for (long rate = RATE_STEP; rate <= highest; rate += RATE_STEP) {
    add(" -map %ld -map 0 -c:v copy %ld.mp4", rate / RATE_STEP, rate);
  }
  finish(start(false, NULL), NULL);
}

// One process plays all the videos, since to load its libraries costs as much as a video does.
static void play(void) {
  // FFmpeg's messages hold addresses, which would differ between variants.
  add(MPLAYER " -noconfig all -quiet -msglevel all=0:cplayer=4 -nolirc -benchmark -ao null");
  // The colours are converted in private memory, so memcpy() alone brings a frame to the server.
  add(" -vo x11 -fixed-vo -vf scale,format=bgra -noslices");
  if (subtitles) add(" -sub text.srt -noass -nofontconfig -font " FONT);
  for (long rate = lowest; rate <= highest; rate += RATE_STEP) {
    add(" %ld.mp4 -frames %ld -framedrop", rate, frames_at(rate));
  }
  // Without sound, mplayer shows each frame as soon as it can.
  add(" %d.mp4 -frames %ld -nosound", FASTEST_RATE, frames_at(FASTEST_RATE));
  finish(start(true, "player.log"), "player.log");
}

// Returns the number after the next `label` in mplayer's report, and moves on past it.
static double next_number(char **report, const char *label) {
  char *found = strstr(*report, label);

  if (!found) fputs(*report, stderr);
  REQUIRE(found);
  return strtod(found + strlen(label), report);
}

static void pass_on_report(void) {
  char *whole = read_file("player.log", NULL), *rest = whole, name[32];

  for (long rate = lowest; rate <= highest; rate += RATE_STEP) {
    const double dropped = next_number(&rest, "drop:");

    snprintf(name, sizeof name, "dropped_at_%ld", rate);
    pinfold_metric(name, dropped / next_number(&rest, "total:"));
  }
  pinfold_metric("frames_per_second", frames_at(FASTEST_RATE) / next_number(&rest, "s = "));
  free(whole);
}

int main(int argc, char **argv) {
  parse_options(argv,
                (struct option_row[]){{"width", &width, 64, 3840, "pixels"},
                                      {"height", &height, 64, 2160, "pixels"},
                                      {"seconds", &seconds, 1, 60, "of each video"},
                                      {"lowest", &lowest, RATE_STEP, 480, "frames a second"},
                                      {"highest", &highest, FASTEST_RATE, 480, "frames a second"},
                                      {"subtitles", &subtitles, 0, 1, "1 on every frame"},
                                      {0}});
  if (access(MPLAYER, X_OK) || access(FFMPEG, X_OK) || access(XVFB, X_OK) || access(FONT, R_OK)) {
    fputs("mplayer needs these options: --memory 1G " PACKAGES "\n", stderr);
    return 2;
  }
  // H.264 has colours for pairs of pixels.
  width -= width % 2, height -= height % 2;
  lowest = MIN(lowest, highest) / RATE_STEP * RATE_STEP;
  write_string("text.srt",
               "1\n00:00:00,000 --> 01:00:00,000\n"
               "One line of subtitles lies on every frame.\n\n");
  const pid_t display = start_display();

  code_pictures();
  make_videos();
  pinfold_region_begin("playing");
  play();
  pass_on_report();
  pinfold_region_end("playing");
  REQUIRE(!kill(display, SIGTERM));
  finish(display, "display.log");
  printf("played %ld videos\n", (highest - lowest) / RATE_STEP + 1);
}
