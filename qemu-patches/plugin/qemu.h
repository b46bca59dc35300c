// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

// GLib has C++ in its headers, so it must come first, outside extern "C".
#include <glib.h>

extern "C" {
#include <qemu-plugin.h>
#include <qemu/timing-model.h>
}
