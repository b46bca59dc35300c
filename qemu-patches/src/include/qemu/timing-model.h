/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface between QEMU and a plugin that decides how long things take.
 *
 * A plugin that exports a QemuTimingModel called "qemu_timing_model" owns one
 * clock per core, and guest time follows those clocks. All cores share one
 * host thread, and every call below is made on it, so neither side locks.
 * Blocks and memory accesses still arrive through the ordinary plugin API.
 */
#ifndef QEMU_TIMING_MODEL_H
#define QEMU_TIMING_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#define QEMU_TIMING_MODEL_VERSION 1

/* The bytes that an access moved, without a call into QEMU for each one. */
#define QEMU_TIMING_ACCESS_BYTES(meminfo) (1u << (((meminfo) >> 4) & 7))

/* Names an AArch32 CP15 register for control_write(). */
#define QEMU_TIMING_CP15(opc1, crn, crm, opc2) \
    ((opc1) << 12 | (crn) << 8 | (crm) << 4 | (opc2))

enum {
    QEMU_TIMING_CODE_PRIVILEGED = 1 << 0,
    QEMU_TIMING_CODE_THUMB = 1 << 1,
};

typedef struct QemuTimingHost {
    unsigned cores;
    const uint8_t *ram;
    uint64_t ram_base;
    uint64_t ram_bytes;

    /* Stop the running core before its next block: it has reached @until. */
    void (*end_slice)(void);
    /* QEMU_TIMING_CODE_* for the block that is being translated. */
    unsigned (*code_mode)(void);
    /* Instructions retired by all cores, by QEMU's own count. */
    uint64_t (*instructions)(void);
} QemuTimingHost;

typedef struct QemuTimingModel {
    uint32_t version;

    /* Read once the plugin is installed. */
    uint32_t clock_khz;
    uint32_t quantum_cycles; /* how far the cores' clocks may drift apart */
    uint32_t wake_cycles;    /* from an interrupt to a sleeping core's start */

    /* Called once, before the first instruction. */
    void (*start)(const QemuTimingHost *host);
    /* @core runs next, until its clock reaches @until. */
    void (*run)(unsigned core, uint64_t until);
    uint64_t (*clock)(unsigned core);
    /* @core does nothing before @until. A time in its past is ignored. */
    void (*idle)(unsigned core, uint64_t until);

    /* The rest are events of the running core. */

    /* The last @instructions of the current block did not retire. */
    void (*rewind)(unsigned instructions);
    /* A system register was written, or a TLB operation issued. */
    void (*control_write)(uint32_t reg, uint64_t value);
    /* An access aborted; @rights says that its domain was closed. */
    void (*fault)(uint64_t vaddr, bool fetch, bool rights);
    /* An exception or an interrupt is taken. */
    void (*exception)(void);
} QemuTimingModel;

#endif
