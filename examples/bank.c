/* A thread pool as a bank. Two windows are always open (the core threads), and three customers can
 * sit and wait (the queue). Three more windows open only once the queue is full (up to
 * max_threads).
 *
 * Ten customers arrive before anyone has been served, so the last two are left to the rejection
 * policy. The program plays this out once for each policy. */
#include "must.h"

#include <horae/horae.h>
#include <stdio.h>
#include <time.h>

enum { CUSTOMERS = 10 };

typedef struct {
    int number;
    horae_future *visit;
} customer;

static pthread_t doorman;        /* the thread that submits */
static horae_queue *at_a_window; /* customers, as a teller starts on them */
static horae_future *rush_over;  /* until then no teller finishes */

static int serve(void *arg, horae_run *run)
{
    (void)run;
    const customer *const who = arg;
    if (pthread_equal(pthread_self(), doorman)) {
        printf("  %2d is served by the doorman\n", who->number);
        return 0;
    }
    if (horae_queue_put(at_a_window, arg, HORAE_FOREVER) != HORAE_OK)
        return 1;
    return horae_future_get(rush_over, HORAE_FOREVER, NULL) != HORAE_OK;
}

static void leave(void *arg, horae_status outcome, int error)
{
    (void)error;
    const customer *const who = arg;
    if (outcome == HORAE_CANCELLED)
        printf("  %2d is sent home\n", who->number);
}

/* A custom rejection handler. It passes `rejected->future` to the other pool's submit, so the
 * original submitter gets a future for the task there. */
static horae_status send_next_door(void *next_door, const horae_rejected_task *rejected)
{
    const customer *const who = rejected->task.arg;
    printf("  %2d is sent to the branch next door\n", who->number);
    return horae_submit(next_door, rejected->task, rejected->future);
}

static void arrive(horae_executor *bank, customer *who)
{
    const horae_task task = {.fn = serve, .arg = who, .finished = leave};
    const horae_stats before = horae_executor_stats(bank);
    const horae_status status = horae_submit(bank, task, &who->visit);
    const horae_stats after = horae_executor_stats(bank);

    if (status != HORAE_OK) {
        printf("  %2d is refused: %s\n", who->number, horae_status_string(status));
    } else if (after.threads > before.threads) {
        void *first;
        MUST(horae_queue_take(at_a_window, HORAE_FOREVER, &first));
        printf("  %2d goes to window %u\n", ((customer *)first)->number, after.threads);
    } else if (after.queued > before.queued) {
        printf("  %2d takes seat %zu\n", who->number, after.queued);
    }
}

static void rush(horae_executor *bank)
{
    horae_promise *end_of_rush;
    MUST(horae_promise_create(&end_of_rush, &rush_over));
    MUST(horae_queue_create(NULL, &at_a_window));

    customer customers[CUSTOMERS];
    for (int i = 0; i < CUSTOMERS; i++) {
        customers[i].number = i + 1;
        arrive(bank, &customers[i]);
    }
    MUST(horae_promise_set(end_of_rush, NULL, NULL));

    printf("  served:");
    for (customer *who = customers; who < customers + CUSTOMERS; who++) {
        if (who->visit && horae_future_get(who->visit, HORAE_FOREVER, NULL) == HORAE_OK)
            printf(" %d", who->number);
        horae_future_release(who->visit);
    }
    printf("\n");

    horae_queue_destroy(at_a_window, NULL);
    horae_future_release(rush_over);
    horae_promise_release(end_of_rush);
}

static void business_day(const char *title, horae_executor_options options)
{
    options.core_threads = 2;
    options.max_threads = 5;
    options.keep_alive = horae_seconds(1);
    options.queue = HORAE_QUEUE_ARRAY;
    options.queue_capacity = 3;
    horae_executor *bank;
    MUST(horae_executor_create(&options, &bank));

    printf("%s\n", title);
    rush(bank);

    horae_stats stats;
    while ((stats = horae_executor_stats(bank)).threads > options.core_threads)
        nanosleep(&(struct timespec){.tv_nsec = (long)horae_ms(20).ns}, NULL);
    printf("  after a quiet second, %u of the %u windows are open\n", stats.threads,
           stats.largest_threads);
    horae_executor_destroy(bank);
}

int main(void)
{
    doorman = pthread_self();
    horae_executor *next_door;
    MUST(horae_executor_create(NULL, &next_door));

    business_day("abort", (horae_executor_options){.rejection = HORAE_REJECT_ABORT});
    business_day("discard", (horae_executor_options){.rejection = HORAE_REJECT_DISCARD});
    business_day("discard oldest",
                 (horae_executor_options){.rejection = HORAE_REJECT_DISCARD_OLDEST});
    business_day("caller runs", (horae_executor_options){.rejection = HORAE_REJECT_CALLER_RUNS});
    business_day("block, for up to 50 ms", (horae_executor_options){
                                               .rejection = HORAE_REJECT_BLOCK,
                                               .block_timeout = horae_ms(50),
                                           });
    business_day("custom", (horae_executor_options){
                               .rejection = HORAE_REJECT_CUSTOM,
                               .hooks = {.rejected = send_next_door, .context = next_door},
                           });

    horae_executor_destroy(next_door);
    return EXIT_SUCCESS;
}
