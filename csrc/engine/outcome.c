/* How a launch ended, and what it printed, gathered from its workers. */
#include <stdlib.h>

#include "engine/faults.h"
#include "engine/grid.h"

struct Printed {
    uint64_t ticket;
    Text text;
};

void stop_launch(Run *run, LaunchStatus status) {
    pthread_mutex_lock(&run->lock);
    if (run->outcome->status == LAUNCH_DONE) run->outcome->status = status;
    run->stop_from = 0;
    pthread_mutex_unlock(&run->lock);
}

void fail_launch(Worker *worker, const Fault *fault) {
    Run *run = worker->run;
    Outcome *outcome = run->outcome;
    pthread_mutex_lock(&run->lock);
    if (outcome->status == LAUNCH_DONE) outcome->status = LAUNCH_FAULTED;
    if (outcome->status == LAUNCH_FAULTED && worker->ticket < run->reported_ticket) {
        outcome->fault = *fault;
        run->reported_ticket = worker->ticket;
        run->stop_from = MIN(run->stop_from, worker->ticket);
    }
    pthread_mutex_unlock(&run->lock);
}

void note_stopped(Worker *worker, const Fault *positions) {
    Run *run = worker->run;
    Outcome *outcome = run->outcome;
    pthread_mutex_lock(&run->lock);
    bool was_cut_short =
        outcome->status == LAUNCH_TIMED_OUT || outcome->status == LAUNCH_INTERRUPTED;
    if (was_cut_short && worker->ticket < run->reported_ticket) {
        outcome->fault = *positions;
        outcome->waited_for_unstarted =
            worker->polled && worker->program->polls && run->unstarted_at_stop;
        run->reported_ticket = worker->ticket;
    }
    pthread_mutex_unlock(&run->lock);
}

static bool make_room(Run *run) {
    if (run->printed_count < run->printed_capacity) return true;
    size_t capacity = 2 * run->printed_capacity + 16;
    Printed *larger = realloc(run->printed, capacity * sizeof(Printed));
    if (!larger) return false;
    run->printed = larger;
    run->printed_capacity = capacity;
    return true;
}

void keep_output(Worker *worker) {
    Run *run = worker->run;
    pthread_mutex_lock(&run->lock);
    bool kept = make_room(run);
    if (kept) run->printed[run->printed_count++] = (Printed){worker->ticket, worker->output};
    pthread_mutex_unlock(&run->lock);
    if (kept) {
        worker->output = (Text){0};
        return;
    }
    text_free(&worker->output);
    give_up(worker, LAUNCH_NO_MEMORY);
}

static int by_ticket(const void *left, const void *right) {
    const Printed *a = left, *b = right;
    return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

void join_output(Run *run) {
    if (!run->printed) return;
    Outcome *outcome = run->outcome;
    qsort(run->printed, run->printed_count, sizeof(Printed), by_ticket);
    for (size_t i = 0; i < run->printed_count; i++) {
        Printed *printed = &run->printed[i];
        /* Whether a block after the faulting one got to run is a matter of chance. */
        if (outcome->status != LAUNCH_FAULTED || printed->ticket <= run->reported_ticket)
            text_append(&outcome->output, printed->text.bytes, printed->text.length);
        text_free(&printed->text);
    }
    free(run->printed);
    if (outcome->output.failed) outcome->status = LAUNCH_NO_MEMORY;
}

const char *launch_status_name(LaunchStatus status) {
    static const char *const names[] = {"done",        "faulted",         "timed-out",
                                        "interrupted", "too-much-output", "no-memory"};
    return names[status];
}
