/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How long the timed scheduler's windows may be.
 *
 * Within a window, one core sees what another does too early or too late, and
 * a cache line can go back and forth only once. That does no harm while cores
 * keep to themselves, but it would slow a spinning hand-off to one round a
 * window. So a window lasts a fraction of the time since cores last exchanged
 * something, and grows back to the quantum when they stop.
 *
 * An exchange is an interrupt from another core, the start of a wait for one,
 * the move of a line to a core that waits, or the move of a line that keeps
 * moving. All times are in cycles.
 */
#ifndef ACCEL_TCG_TIMED_PACE_H
#define ACCEL_TCG_TIMED_PACE_H

#include "system/timing.h"

/* A slice ends with a block, so a shorter window would gain little. */
#define PACE_SHORTEST_WINDOW 16
#define PACE_WINDOWS_PER_EXCHANGE 8
/* A slice may overshoot its window by the time that a line takes to move. */
#define PACE_LONGEST_MOVE 256
/* A core that spins again within this time is still in one wait. */
#define PACE_SAME_WAIT 256
#define PACE_LINES_SHIFT 4

typedef struct PaceWait {
    uint64_t seen_at; /* when the core was last seen in a wait */
} PaceWait;

typedef struct PaceLine {
    uint64_t line;
    uint64_t moved_at;
    uint64_t interval; /* a running mean of the time between its moves */
} PaceLine;

typedef struct Pace {
    uint64_t quantum;
    uint64_t last_exchange;
    /* The table is small, so that it forgets a line that is one of many. */
    PaceLine lines[1 << PACE_LINES_SHIFT];
} Pace;

static inline uint64_t pace_window(const Pace *pace, uint64_t now)
{
    uint64_t quiet = now - MIN(now, pace->last_exchange);

    return MIN(MAX(quiet / PACE_WINDOWS_PER_EXCHANGE, PACE_SHORTEST_WINDOW),
               pace->quantum);
}

static inline void pace_note_exchange(Pace *pace, uint64_t when)
{
    pace->last_exchange = MAX(pace->last_exchange, when);
}

static inline bool pace_is_waiting(const PaceWait *wait, uint64_t now)
{
    return now <= wait->seen_at + PACE_SAME_WAIT;
}

/* Returns whether this is the start of a wait. */
static inline bool pace_note_wait(PaceWait *wait, uint64_t now)
{
    bool starts = !pace_is_waiting(wait, now);

    wait->seen_at = now;
    return starts;
}

static inline PaceLine *pace_line(Pace *pace, uint64_t line)
{
    return &pace->lines[line * 0x9e3779b97f4a7c15ULL >>
                        (64 - PACE_LINES_SHIFT)];
}

/*
 * A loop need not say that it waits. It shows when the first line that a core
 * takes in a slice is the last that another core has just taken.
 */
static inline bool pace_was_polled(Pace *pace, uint64_t line, uint64_t now)
{
    const PaceLine *known = pace_line(pace, line);

    return known->line == line &&
           now <= known->moved_at + 2 * pace_window(pace, now) +
                  PACE_LONGEST_MOVE;
}

/*
 * The move counts as an exchange that lies as far back as the line's moves lie
 * apart. If it was the windows that held the line up, they now get shorter,
 * until several fit between two moves.
 */
static inline void pace_note_move(Pace *pace, uint64_t line, uint64_t now)
{
    PaceLine *known = pace_line(pace, line);
    uint64_t longest = 2 * PACE_WINDOWS_PER_EXCHANGE * pace->quantum;
    uint64_t gap = MIN(now - MIN(now, known->moved_at), longest);

    known->interval = known->line == line ? (known->interval + gap) / 2
                                          : longest;
    known->line = line;
    known->moved_at = now;
    pace_note_exchange(pace, now - MIN(now, known->interval));
}

/* A slice has ended, in which its core took lines from others. */
static inline void pace_note_moves(Pace *pace, const PaceWait *wait,
                                   QemuTimingMoves moves, uint64_t now)
{
    /* It has its answer, though it may be waiting for the next already. */
    if (pace_is_waiting(wait, now) || pace_was_polled(pace, moves.first, now)) {
        pace_note_exchange(pace, now);
    }
    pace_note_move(pace, moves.last, now);
}

#endif
