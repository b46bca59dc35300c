// SPDX-License-Identifier: MIT
#ifndef INIT_KEPT_H
#define INIT_KEPT_H

// Sends each file, and the regular files under each folder. The list ends with NULL.
void send_kept(char **paths);

#endif
