/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A vCPU scheduler in which every core has its own clock.
 *
 * Time advances in windows. A window ends after one quantum, at the next timer,
 * or sooner while cores communicate: see timed-pace.h. Each core that is awake
 * runs a slice, until its clock has passed the end of the window; any overshoot
 * is carried forward. So N cores do N times the work, and no two drift apart by
 * much more than a quantum.
 *
 * The TSC is the reading core's own clock, and so measures short intervals
 * exactly. Linux trusts it to be in step on all cores. A core that has read it
 * therefore waits until the others have reached that time, and none of them can
 * learn of a reading that lies in its own future. Waiting costs no guest time.
 *
 * The schedule depends on the guest alone. Other host threads never interrupt
 * a slice: they raise sched.attention, and are served when it ends.
 */

#include "qemu/osdep.h"
#include "exec/cpu-common.h"
#include "exec/cputlb.h"
#include "exec/memory.h"
#include "exec/timing-gen.h"
#include "exec/translation-block.h"
#include "hw/boards.h"
#include "hw/core/cpu.h"
#include "qapi/error.h"
#include "qemu/guest-random.h"
#include "qemu/main-loop.h"
#include "system/accel-ops.h"
#include "system/cpu-timers.h"
#include "system/cpus.h"
#include "system/replay.h"
#include "system/runstate.h"
#include "system/timing.h"
#include "tcg/startup.h"
#include "tcg-accel-ops.h"
#include "tcg-accel-ops-icount.h"
#include "timed-pace.h"

#define MAX_CORES 64
#define NEVER UINT64_MAX
/* A timer this far off is a disabled one. Keeps the clocks from overflowing. */
#define HORIZON_NS (INT64_MAX / 8)

const QemuTimingModel *timing_model;

/* Times are in cycles. The vCPU thread owns all but the last two fields. */
static struct {
    CPUState *cpus[MAX_CORES];
    uint64_t awake;      /* one bit per core */
    CPUState *running;   /* NULL between slices */
    bool slice_over;
    bool interrupted_another; /* the running core has sent an interrupt */
    Pace pace;
    bool has_spun;       /* it has met a PAUSE or a YIELD */
    PaceWait waits[MAX_CORES];
    bool backwards;      /* the order of this window's slices */
    uint64_t window_end;
    uint64_t next_timer; /* may be early, if that timer has since been moved */
    uint64_t tsc[MAX_CORES]; /* what each core has read last */
    bool waiting;        /* a core has stopped short of window_end for that */
    bool is_copy;        /* this process has only the vCPU thread */

    int64_t clock_ns;    /* the latest time that anybody has been told */
    bool attention;      /* work is queued, a timer moved or a core may wake */
} sched;

static __thread bool on_vcpu_thread;

static int64_t cycles_to_ns(uint64_t cycles)
{
    return muldiv64(cycles, 1000000, timing_model->clock_khz);
}

static uint64_t ns_to_cycles(int64_t ns)
{
    return muldiv64_round_up(ns, timing_model->clock_khz, 1000000);
}

static uint64_t now(void)
{
    return sched.running ? timing_model->clock(sched.running->cpu_index)
                         : sched.window_end;
}

static void publish_clock(void)
{
    qatomic_set_i64(&sched.clock_ns, MAX(sched.clock_ns, cycles_to_ns(now())));
}

int64_t timing_last_clock_ns(void)
{
    return qatomic_read_i64(&sched.clock_ns);
}

int64_t timing_clock_ns(void)
{
    if (on_vcpu_thread && sched.running) {
        publish_clock();
    }
    return timing_last_clock_ns();
}

static void kick(CPUState *unused)
{
    qatomic_set(&sched.attention, true);
    if (on_vcpu_thread && sched.running) {
        cpu_exit(sched.running);
    }
}

static void note_exchange(void)
{
    pace_note_exchange(&sched.pace, now());
    sched.window_end = MIN(sched.window_end,
                           now() + pace_window(&sched.pace, now()));
}

static void handle_interrupt(CPUState *cpu, int mask)
{
    icount_handle_interrupt(cpu, mask);
    if (cpu->halted) {
        kick(cpu);
    } else if (on_vcpu_thread && sched.running && cpu != sched.running) {
        sched.interrupted_another = true;
        cpu_exit(sched.running);
    }
}

/* A copy has no main loop to take the request. */
static void exit_if_copy_has_ended(void)
{
    if (sched.is_copy && qemu_shutdown_requested_get()) {
        _exit(0);
    }
}

/* Serve queued work and stop requests. Returns once the machine may run. */
static void serve_requests(void)
{
    CPUState *cpu;

    for (;;) {
        exit_if_copy_has_ended();
        CPU_FOREACH(cpu) {
            current_cpu = cpu;
            qemu_wait_io_event_common(cpu);
        }
        if (cpu_can_run(first_cpu)) {
            return;
        }
        qemu_cond_wait_bql(first_cpu->halt_cond);
    }
}

static void wake_cores(void)
{
    CPUState *cpu;

    CPU_FOREACH(cpu) {
        uint64_t bit = BIT_ULL(cpu->cpu_index);

        if ((sched.awake & bit) || (cpu->halted && !cpu_has_work(cpu))) {
            continue;
        }
        sched.awake |= bit;
        timing_model->idle(cpu->cpu_index, now() + timing_model->wake_cycles);
        /* The waker may have had the machine, and a long window, to itself. */
        sched.window_end = MIN(sched.window_end,
                               now() + pace_window(&sched.pace, now()));
    }
}

/*
 * This only ever moves next_timer earlier, so that a call which the host
 * caused changes nothing: the guest's own timer_mod() has caused one already.
 */
static void note_next_timer(void)
{
    int64_t delay = qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL,
                                               QEMU_TIMER_ATTR_ALL);

    if (delay >= 0 && delay < HORIZON_NS - sched.clock_ns) {
        sched.next_timer = MIN(sched.next_timer,
                               ns_to_cycles(sched.clock_ns + delay));
        if (sched.running) {
            sched.window_end = MIN(sched.window_end, sched.next_timer);
        }
    }
}

static void attend_locked(void)
{
    qatomic_set_mb(&sched.attention, false);
    serve_requests();
    wake_cores();
    note_next_timer();
}

static void attend_if_asked(void)
{
    if (unlikely(qatomic_read(&sched.attention))) {
        BQL_LOCK_GUARD();
        attend_locked();
    }
}

static void end_slice(void)
{
    sched.slice_over = true;
    cpu_exit(sched.running);
}

/* The core that is furthest behind never has to wait. */
static bool must_wait(unsigned core)
{
    uint64_t time = MIN(sched.tsc[core], timing_model->clock(core));

    for (uint64_t rest = sched.awake; rest; rest &= rest - 1) {
        if (timing_model->clock(ctz64(rest)) < time) {
            sched.waiting = true;
            return true;
        }
    }
    return false;
}

static int64_t read_tsc(void)
{
    unsigned core = sched.running->cpu_index;

    sched.tsc[core] = now();
    if (must_wait(core)) {
        end_slice();
    }
    return sched.tsc[core];
}

static int execute(CPUState *cpu)
{
    int reason;

    /*
     * icount only counts here. Its budget must not run out, for TCG would then
     * cut a block short to fit.
     */
    cpu->icount_budget = INT64_MAX;
    cpu->neg.icount_decr.u16.low = UINT16_MAX;
    cpu->icount_extra = INT64_MAX - UINT16_MAX;

    timing_model->run(cpu->cpu_index, sched.window_end);
    reason = tcg_cpu_exec(cpu);
    timing_model->stop();
    if (!cpu->icount_extra) {
        /* An x86 INIT has reset the core, which was waiting for just that. */
        cpu->icount_budget = 0;
    }
    icount_process_data(cpu);
    return reason;
}

static void note_wait(unsigned core)
{
    if (pace_note_wait(&sched.waits[core], now())) {
        note_exchange();
    }
}

/* The clock cannot be read in the middle of a block, so run_slice() goes on. */
void timing_note_spin(void)
{
    sched.has_spun = true;
    cpu_exit(sched.running);
}

/* The core waits for an event, which cannot come during its slice. */
static void yield(unsigned core)
{
    note_wait(core);
    timing_model->spin(MIN(sched.window_end,
                           now() + pace_window(&sched.pace, now())));
    pace_note_wait(&sched.waits[core], now());
}

static void run_slice(CPUState *cpu)
{
    unsigned core = cpu->cpu_index;
    QemuTimingMoves moves;

    sched.running = cpu;
    sched.slice_over = timing_model->clock(core) >= sched.window_end ||
                       (sched.tsc[core] && must_wait(core));

    while (!sched.slice_over) {
        switch (execute(cpu)) {
        case EXCP_HLT:
        case EXCP_HALTED:
            if (!cpu_has_work(cpu)) {
                sched.awake &= ~BIT_ULL(core);
                sched.slice_over = true;
            }
            break;
        case EXCP_YIELD:
            yield(core);
            sched.slice_over = now() >= sched.window_end;
            break;
        case EXCP_DEBUG: {
            BQL_LOCK_GUARD();
            cpu_handle_guest_debug(cpu);
            kick(cpu);
            break;
        }
        }
        if (sched.interrupted_another) {
            sched.interrupted_another = false;
            note_exchange();
        }
        if (sched.has_spun) {
            sched.has_spun = false;
            note_wait(core);
        }
        attend_if_asked();
    }
    moves = timing_model->moved_lines();
    if (moves.last) {
        pace_note_moves(&sched.pace, &sched.waits[core], moves, now());
    }
    sched.running = NULL;
}

static void run_timers(void)
{
    BQL_LOCK_GUARD();

    publish_clock();
    qemu_clock_run_timers(QEMU_CLOCK_VIRTUAL);
    sched.next_timer = NEVER;
    attend_locked();
}

/* Nothing will ever happen again, unless the host makes it. */
static void wait_for_host(void)
{
    BQL_LOCK_GUARD();

    if (!qatomic_read(&sched.attention)) {
        qemu_cond_wait_bql(first_cpu->halt_cond);
    }
    attend_locked();
}

static uint64_t next_window_end(void)
{
    /* A lone core cannot drift. It stops each millisecond, for the host. */
    uint64_t cycles = is_power_of_2(sched.awake)
                          ? timing_model->clock_khz
                          : pace_window(&sched.pace, sched.window_end);

    return sched.awake ? MIN(sched.window_end + cycles, sched.next_timer)
                       : sched.next_timer;
}

static void run_slices(void)
{
    /* Read sched.awake afresh: a core that wakes in time joins this window. */
    for (uint64_t done = 0, rest; (rest = sched.awake & ~done);) {
        int core = sched.backwards ? 63 - clz64(rest) : ctz64(rest);

        done |= BIT_ULL(core);
        run_slice(sched.cpus[core]);
    }
}

static void run_window(void)
{
    sched.window_end = next_window_end();
    /* A core hears early from those before it, and late from those after it. */
    sched.backwards = !sched.backwards;

    do {
        sched.waiting = false;
        run_slices();
    } while (sched.waiting);
    if (sched.window_end >= sched.next_timer) {
        run_timers();
    }
    attend_if_asked();
}

static uint64_t instructions(void)
{
    /* In a callback, icount has already been charged for the whole block. */
    bool can_do_io = sched.running->neg.can_do_io;
    uint64_t count;

    sched.running->neg.can_do_io = true;
    count = icount_get_raw();
    sched.running->neg.can_do_io = can_do_io;
    return count;
}

static void forget_page(unsigned core, uint64_t addr)
{
    tlb_flush_page_bits_by_mmuidx(sched.cpus[core], addr,
                                  MAKE_64BIT_MASK(0, NB_MMU_MODES),
                                  timing_address_bits);
}

static int let_copies_have(RAMBlock *block, void *unused)
{
    return madvise(qemu_ram_get_host_addr(block),
                   qemu_ram_get_used_length(block), MADV_DOFORK);
}

/* The main thread waits or wants the BQL, and so holds no other lock. */
static int fork_machine(void)
{
    pid_t child;

    BQL_LOCK_GUARD();
    if (qemu_ram_foreach_block(let_copies_have, NULL)) {
        return -1;
    }
    child = fork();
    sched.is_copy = !child;
    return child;
}

static void start_model(void)
{
    static QemuTimingHost host = {
        .addresses = timing_addresses,
        .end_slice = end_slice,
        .instructions = instructions,
        .forget_page = forget_page,
        .fork = fork_machine,
        .reseed = qemu_guest_random_seed_thread_part2,
    };
    MemoryRegion *ram = current_machine->ram;

    host.cores = current_machine->smp.cpus;
    host.ram = memory_region_get_ram_ptr(ram);
    host.ram_base = ram->addr;
    host.ram_bytes = memory_region_size(ram);
    timing_model->start(&host);
}

static void *vcpu_thread(void *arg)
{
    CPUState *cpu = arg;

    on_vcpu_thread = true;
    rcu_register_thread();
    tcg_register_thread();

    bql_lock();
    qemu_thread_get_self(cpu->thread);
    cpu->thread_id = qemu_get_thread_id();
    cpu->neg.can_do_io = true;
    cpu_thread_signal_created(cpu);
    qemu_guest_random_seed_thread_part2(cpu->random_seed);

    serve_requests();
    start_model();
    sched.pace.quantum = timing_model->quantum_cycles;
    sched.next_timer = NEVER;
    attend_locked();
    bql_unlock();

    for (;;) {
        exit_if_copy_has_ended();
        if (sched.awake || sched.next_timer != NEVER) {
            run_window();
        } else {
            wait_for_host();
        }
    }
    g_assert_not_reached();
}

static void create_vcpu_thread(CPUState *cpu)
{
    CPUState *first = sched.cpus[0];

    g_assert(cpu->cpu_index < MAX_CORES);
    sched.cpus[cpu->cpu_index] = cpu;

    /* The model takes a block's addresses from its translation. */
    cpu->tcg_cflags &= ~CF_PCREL;
    tcg_cpu_init_cflags(cpu, false);

    if (!first) {
        qemu_thread_create(cpu->thread, "ALL CPUs/timed", vcpu_thread, cpu,
                           QEMU_THREAD_JOINABLE);
        return;
    }
    g_free(cpu->thread);
    qemu_cond_destroy(cpu->halt_cond);
    g_free(cpu->halt_cond);
    cpu->thread = first->thread;
    cpu->halt_cond = first->halt_cond;
    cpu->thread_id = first->thread_id;
    cpu->neg.can_do_io = true;
    cpu->created = true;
}

void timing_init_accel_ops(AccelOpsClass *ops)
{
    ops->create_vcpu_thread = create_vcpu_thread;
    ops->kick_vcpu_thread = kick;
    ops->handle_interrupt = handle_interrupt;
    ops->get_virtual_clock = timing_clock_ns;
    ops->get_elapsed_ticks = read_tsc;
}

bool timing_install(const QemuTimingModel *model, Error **errp)
{
    if (model->version != QEMU_TIMING_MODEL_VERSION) {
        error_setg(errp, "the timing model has version %u, but QEMU needs %u",
                   model->version, QEMU_TIMING_MODEL_VERSION);
        return false;
    }
    if (timing_model) {
        error_setg(errp, "only one plugin can be a timing model");
        return false;
    }
    if (icount_enabled() != ICOUNT_PRECISE || replay_mode != REPLAY_MODE_NONE) {
        error_setg(errp, "a timing model needs -icount shift=0,sleep=off");
        return false;
    }
    timing_model = model;
    return true;
}
