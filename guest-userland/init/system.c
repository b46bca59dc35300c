// SPDX-License-Identifier: MIT
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "channel.h"
#include "files.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage/"
#define RESERVE "/proc/sys/vm/min_free_kbytes"
// The same as in the guest's /etc/hosts.
#define HOST_NAME "pinfold"

// The program gets no way to write to the kernel's log or to the host.
static void take_serial_ports(void) {
  static const char *const nodes[] = {"/dev/console", "/dev/kmsg", CONSOLE_PORT, CHANNEL_PORT};

  channel_open(CHANNEL_PORT);
  // An interactive shell has the console for its terminal.
  if (access("/pinfold/interactive", F_OK)) open_exclusively(CONSOLE_PORT);
  for (size_t i = 0; i < COUNT(nodes); i++) must(unlink(nodes[i]), nodes[i]);
}

static void mount_file_systems(void) {
  static const struct {
    const char *type, *place, *options;
  } mounts[] = {
      {"proc", "/proc", ""},
      {"sysfs", "/sys", ""},
      {"tmpfs", "/tmp", ""},
      {"tmpfs", "/dev/shm", ""},
      {"devpts", "/dev/pts", "gid=5,mode=620,ptmxmode=666"},
      {"mqueue", "/dev/mqueue", ""},
  };

  for (size_t i = 0; i < COUNT(mounts); i++) {
    mkdir(mounts[i].place, 0755);
    const int result = mount(mounts[i].type, mounts[i].place, mounts[i].type, 0, mounts[i].options);

    // The user's configuration may leave a file system out.
    if (result && errno != ENODEV) must(result, mounts[i].place);
  }
}

void mount_large_files(char **pairs) {
  for (; *pairs; pairs += 2)
    must(mount(pairs[1], pairs[0], "pinfold-input", MS_RDONLY, ""), *pairs);
}

static void link_descriptors(void) {
  static const char *const links[][2] = {{"/proc/self/fd", "/dev/fd"},
                                         {"/proc/self/fd/0", "/dev/stdin"},
                                         {"/proc/self/fd/1", "/dev/stdout"},
                                         {"/proc/self/fd/2", "/dev/stderr"}};

  for (size_t i = 0; i < COUNT(links); i++) must(symlink(links[i][0], links[i][1]), links[i][1]);
}

static void raise_loopback(void) {
  const int any = socket(AF_INET, SOCK_DGRAM, 0);

  // The user's configuration may leave the network out.
  if (any < 0) return;
  must(ioctl(any, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}), "lo");
  close(any);
}

// A deterministic machine has no entropy, so the kernel would wait for it for ever.
void seed_random_numbers(const char *seed) {
  const int device = must(open("/dev/urandom", O_WRONLY), "/dev/urandom");

  must(write(device, seed, strlen(seed)), "/dev/urandom");
  must(ioctl(device, RNDADDTOENTCNT, &(int){256}), "RNDADDTOENTCNT");
  // Some firmware has given the kernel a seed already, and then only this makes ours count.
  must(ioctl(device, RNDRESEEDCRNG), "RNDRESEEDCRNG");
  close(device);
  write_setting("/sys/module/random/parameters/user_seed", seed);
}

// With less than 512 MiB, Linux clears all of these settings. This puts its defaults back.
static void offer_huge_pages(void) {
  char text[64];

  if (!strstr(read_text(HUGE_PAGES "enabled", text, sizeof text), "[never]")) return;
  // Starting khugepaged would set a twentieth of so small a memory aside.
  read_text(RESERVE, text, sizeof text);
  write_setting(HUGE_PAGES "enabled", "madvise");
  write_setting(RESERVE, text);
  write_setting(HUGE_PAGES "defrag", "madvise");
  write_setting(HUGE_PAGES "use_zero_page", "1");
  write_setting(HUGE_PAGES "khugepaged/defrag", "1");
}

void prepare_system(void) {
  must(mount("dev", "/dev", "devtmpfs", 0, NULL), "mount /dev");
  take_serial_ports();
  mount_file_systems();
  link_descriptors();
  must(sethostname(HOST_NAME, strlen(HOST_NAME)), "sethostname");
  raise_loopback();
  offer_huge_pages();
  // Or kcompactd would look at the memory twice a second, and might move the program's pages.
  write_setting("/proc/sys/vm/compaction_proactiveness", "0");
  // A stalled kernel may never let init report it.
  write_setting("/proc/sys/kernel/panic_on_rcu_stall", "1");
}
