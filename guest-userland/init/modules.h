// SPDX-License-Identifier: MIT
#ifndef INIT_MODULES_H
#define INIT_MODULES_H

// Loads NAME.ko from the root, and tells the host where its code lies. Powers off if it fails.
void load_module(const char *file, const char *parameters);

#endif
