/* Posts events to webhooks through libcurl's multi interface, all on one thread.
 *
 *     $ echo 'alice http://127.0.0.1:8000/hook {"paid":42}' >events.txt
 *     $ webhooks events.txt unsent.txt 5000 10000
 *
 * A customer's events reach a host in order. Each host has a limit on requests at once, and a rate.
 * A Retry-After header pauses the whole host, and does not use up an attempt.
 *
 * The first number is how many milliseconds an attempt may take. The second is how many the program
 * goes on sending for after SIGTERM. Events that are still unsent then are added to the second
 * file, which a later run can take as its input. So an event that was in flight may arrive twice.
 * The exit status is 1 if the program gave up on any event. */
#include "arguments.h"
#include "must.h"

#include <curl/curl.h>
#include <err.h>
#include <horae/horae.h>
#include <inttypes.h>
#include <search.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

typedef struct {
    char *customer, *url, *body;
    horae_group *host;
    CURL *transfer; /* this and the next two belong to the attempt in flight */
    horae_promise *promise;
    horae_run *run;
    char line[]; /* customer, url and body point into this */
} event;

typedef struct {
    char *name; /* first, so that a pointer to a name serves as a key */
    horae_group *group;
} named_group;

static horae_scheduler *scheduler;
static horae_group *deliveries; /* holds the hosts' groups, which hold the customers' */
static void *groups;            /* a search tree of named_group */
static CURLM *multi;
static FILE *unsent;

static void *allocated(void *memory)
{
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

/* Runs however the attempt ends: by a response, its timeout or a cancel. */
static int end_transfer(void *arg, horae_run *run)
{
    (void)run;
    const event *const e = arg;
    curl_multi_remove_handle(multi, e->transfer);
    curl_easy_cleanup(e->transfer);
    horae_promise_release(e->promise);
    return 0;
}

static size_t discard(char *data, size_t size, size_t count, void *arg)
{
    (void)data;
    (void)arg;
    return size * count;
}

/* Starts a transfer and returns. The attempt lasts until its promise is completed. */
static int attempt(void *arg, horae_run *run)
{
    event *const e = arg;
    e->run = run;
    e->transfer = allocated(curl_easy_init());
    curl_easy_setopt(e->transfer, CURLOPT_URL, e->url);
    curl_easy_setopt(e->transfer, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(e->transfer, CURLOPT_PROXY, ""); /* ignore any proxy in the environment */
    curl_easy_setopt(e->transfer, CURLOPT_POSTFIELDS, e->body);
    curl_easy_setopt(e->transfer, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(e->transfer, CURLOPT_PRIVATE, e);

    horae_future *response;
    MUST(horae_promise_create(&e->promise, &response));
    MUST(horae_future_then(response, NULL, (horae_task){.fn = end_transfer, .arg = e}, NULL));
    MUST(horae_run_finish_with(run, response));
    horae_future_release(response);
    if (curl_multi_add_handle(multi, e->transfer) != CURLM_OK)
        horae_promise_fail(e->promise, -CURLE_FAILED_INIT);
    return 0;
}

/* Ends an attempt with the result of its transfer. The attempt's error is the HTTP status. If there
 * was no response, it is the CURLcode, negated so that it cannot be mistaken for
 * HORAE_TIMED_OUT. */
static void on_response(CURL *transfer, CURLcode result)
{
    event *e;
    long http = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(transfer, CURLINFO_PRIVATE, &e);
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &http);
    curl_easy_getinfo(transfer, CURLINFO_RETRY_AFTER, &retry_after);
    if (retry_after > 0 && (http == 429 || http == 503)) {
        const horae_duration wait = horae_seconds(retry_after < 3600 ? retry_after : 3600);
        MUST(horae_group_pause(e->host, wait));
        horae_run_snooze(e->run, horae_ms(0)); /* the pause does the waiting */
    }
    if (http / 100 == 4 && http != 408 && http != 429)
        horae_run_no_retry(e->run);
    if (http / 100 == 2)
        horae_promise_set(e->promise, NULL, NULL);
    else
        horae_promise_fail(e->promise,
                           http ? (int)http : -(int)(result ? result : CURLE_GOT_NOTHING));
}

/* Called once for each event, whatever becomes of it. */
static void finished(void *arg, horae_status outcome, int error)
{
    const event *const e = arg;
    if (outcome == HORAE_OK)
        printf("delivered %s\n", e->body);
    else if (outcome == HORAE_CANCELLED)
        (void)fprintf(unsent, "%s %s %s\n", e->customer, e->url, e->body);
    else if (error >= 100)
        printf("gave up %s: HTTP %d\n", e->body, error);
    else
        printf("gave up %s: %s\n", e->body,
               error < 0 ? curl_easy_strerror((CURLcode)-error)
                         : horae_status_string((horae_status)error));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void free_group(void *arg)
{
    named_group *const named = arg;
    horae_group_destroy(named->group);
    free(named->name);
    free(named);
}

/* Finds or makes the group for this host and customer. For the group of the host itself, `customer`
 * is "". */
static horae_group *group_for(const char *url, const char *customer, horae_group_options options)
{
    const char *const host = strstr(url, "://") ? strstr(url, "://") + 3 : url;
    named_group *const key = allocated(calloc(1, sizeof *key));
    if (asprintf(&key->name, "%.*s %s", (int)strcspn(host, "/?#"), host, customer) < 0)
        allocated(NULL);
    named_group *const named = *(named_group **)allocated(tsearch(key, &groups, compare_names));
    if (named == key)
        MUST(horae_group_create(horae_scheduler_executor(scheduler), &options, &named->group));
    else
        free_group(key);
    return named->group;
}

/* Nothing is sent before the loop starts, so a bad line ends the program with no harm done. */
static void schedule_events(const char *path, horae_duration timeout)
{
    FILE *const file = fopen(path, "re");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    char *line = NULL;
    size_t capacity = 0;
    for (unsigned number = 1; getline(&line, &capacity, file) >= 0; number++) {
        const size_t length = strcspn(line, "\r\n");
        event *const e = allocated(calloc(1, sizeof *e + length + 1));
        e->body = memcpy(e->line, line, length);
        e->customer = strsep(&e->body, " ");
        e->url = strsep(&e->body, " ");
        if (!e->body || *e->customer == '\0')
            errx(EXIT_FAILURE, "%s:%u: expected CUSTOMER URL BODY", path, number);
        const horae_group_options per_host = {
            .limit = 4, .interval = horae_ms(50), .parent = deliveries};
        e->host = group_for(e->url, "", per_host);
        const horae_group_options per_customer = {.ordered = true, .parent = e->host};
        const horae_job_options options = {
            .group = group_for(e->url, e->customer, per_customer),
            .retry = &(horae_retry_policy){.max_attempts = 5,
                                           .attempt_timeout = timeout,
                                           .total_timeout = horae_days(1)},
        };
        const horae_task task = {.fn = attempt, .arg = e, .finished = finished, .cleanup = free};
        MUST(horae_schedule_job(scheduler, task, &options, NULL));
    }
    if (!feof(file))
        err(EXIT_FAILURE, "%s", path);
    free(line);
    (void)fclose(file);
}

static void note_wait(void *longest_ns, const horae_run_info *run)
{
    int64_t *const longest = longest_ns;
    if (run->started.ns - run->due.ns > *longest)
        *longest = run->started.ns - run->due.ns;
}

static int end_grace(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    horae_group_cancel(deliveries);
    return 0;
}

static void run_loop(int signals, horae_duration grace)
{
    while (horae_group_wait(deliveries, horae_ns(0)) == HORAE_TIMED_OUT) {
        struct curl_waitfd fds[] = {
            {.fd = signals, .events = CURL_WAIT_POLLIN},
            {.fd = horae_scheduler_fd(scheduler), .events = CURL_WAIT_POLLIN},
        };
        int count;
        if (curl_multi_poll(multi, fds, 2, INT_MAX, NULL) || curl_multi_perform(multi, &count))
            horae_group_cancel(deliveries); /* libcurl cannot go on, so save what is left */
        for (const CURLMsg *done; (done = curl_multi_info_read(multi, &count));)
            on_response(done->easy_handle, done->data.result);
        struct signalfd_siginfo received;
        if (read(signals, &received, sizeof received) > 0) {
            printf("stopping\n");
            if (horae_schedule(scheduler, (horae_task){.fn = end_grace}, grace, NULL) != HORAE_OK)
                horae_group_cancel(deliveries);
        }
        MUST(horae_scheduler_run_due(scheduler, 0, NULL));
    }
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(EXIT_USAGE, "usage: webhooks EVENTS_FILE UNSENT_FILE TIMEOUT_MS GRACE_MS");
    const horae_duration timeout = horae_ms(number_argument("TIMEOUT_MS", argv[3], 1, INT32_MAX));
    const horae_duration grace = horae_ms(number_argument("GRACE_MS", argv[4], 0, INT32_MAX));
    setlinebuf(stdout);
    if (!(unsent = fopen(argv[2], "ae")))
        err(EXIT_FAILURE, "%s", argv[2]);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    const int signals = signalfd(-1, &stop, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals < 0 || curl_global_init(CURL_GLOBAL_DEFAULT) || !(multi = curl_multi_init()))
        errx(EXIT_FAILURE, "cannot set up signals or libcurl");

    int64_t longest_wait_ns = 0;
    const horae_scheduler_options options = {
        .caller_driven = true,
        .hooks = {.before_run = note_wait, .context = &longest_wait_ns},
    };
    MUST(horae_scheduler_create(&options, &scheduler));
    MUST(horae_group_create(horae_scheduler_executor(scheduler), NULL, &deliveries));
    schedule_events(argv[1], timeout);
    run_loop(signals, grace);

    /* These count every task of the scheduler, so after SIGTERM they include end_grace. */
    const horae_stats stats = horae_executor_stats(horae_scheduler_executor(scheduler));
    printf("completed=%" PRIu64 " failed=%" PRIu64 " cancelled=%" PRIu64 " runs=%" PRIu64
           " failed_runs=%" PRIu64 " longest_wait_ms=%" PRId64 "\n",
           stats.completed, stats.failed, stats.cancelled, stats.runs, stats.failed_runs,
           longest_wait_ns / 1000000);
    horae_scheduler_destroy(scheduler);
    tdestroy(groups, free_group);
    horae_group_destroy(deliveries);
    curl_multi_cleanup(multi);
    curl_global_cleanup();
    if (ferror(unsent) || fclose(unsent) != 0)
        err(EXIT_FAILURE, "%s", argv[2]);
    return stats.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
