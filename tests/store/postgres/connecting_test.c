/* Reaching a PostgreSQL server: passwords, lists of hosts, and PgBouncer. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <limits.h>
#include <netdb.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/store/child.h"
#include "tests/store/postgres/server.h"
#include "tests/store/rig.h"

/* With each ~ replaced by the folder that has the server's socket, or in a URI by its escaped form.
 * Valid until the next call. */
static const char *with_folder(const char *form)
{
    static char text[PATH_MAX];
    const bool escapes = strncmp(form, "postgres", 8) == 0;
    char *end = text;
    for (; *form; form++)
        for (const char *each = *form == '~' ? rig_folder() : (char[]){*form, '\0'}; *each; each++)
            end = stpcpy(end,
                         *form == '~' && *each == '/' && escapes ? "%2F" : (char[]){*each, '\0'});
    return text;
}

static void write_file(const char *path, const char *text)
{
    FILE *const file = fopen(with_folder(path), "w");
    assert_non_null(file);
    assert_true(fputs(with_folder(text), file) >= 0 && fclose(file) == 0);
}

static void assert_refused_in_confidence(const char *form, horae_status status, const char *cause)
{
    const char *const message =
        refusal_to_open(with_folder(form), (horae_store_options){0}, status);
    if (strstr(message, "sesame") || !strstr(message, cause))
        fail_msg("%s gave: %s", form, message);
}

static void a_wrong_password_is_not_shown(void **state)
{
    (void)state;
    sql("CREATE USER ada SUPERUSER PASSWORD 'p@ss/w rd=%%'");
    write_file("~/data/pg_hba.conf", "local all ada scram-sha-256\nlocal all all trust\n");
    server_stop(SIGINT);
    server_start();
    assert_refused_in_confidence("host=~ port=5432 dbname=postgres user=ada password=sesame",
                                 HORAE_STORE_FAILED, "password authentication failed");
    assert_refused_in_confidence("postgresql://ada:sesame@~:5432/postgres", HORAE_STORE_FAILED,
                                 "password authentication failed");
    assert_refused_in_confidence("postgresql://ada:sesame@~:1/postgres", HORAE_STORE_FAILED,
                                 "No such file");
    const char *const right[] = {
        "postgresql://ada:p%40ss%2Fw%20rd=%25@~:5432/postgres",
        "host=~ port=5432 dbname=postgres user=ada password='p@ss/w rd=%'"};
    for (size_t i = 0; i < COUNT_OF(right); i++) {
        horae_store *store;
        assert_ok(database_open(with_folder(right[i]), NULL, &store));
        horae_store_close(store, NOW);
    }
}

/* libpq's or the server's own message would quote each of these. */
static void nor_is_one_in_a_malformed_connection_string(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "host=~ password=open sesame",
        "host=~ password='sesame",
        "host=~ user= password=sesame",
        "host=~ port= password=sesame",
        "host=~ sslmode= password = sesame",
        "host=~ user=horae dbname= password=sesame",
        "host=~;user=ada;Password=sesame",
        "host=~;uid=ada;pwd=sesame",
        "host=~ user=horae dbname=postgresql://ada:sesame@nowhere/db",
        "postgresql://ada:open%sesame@~/db",
        "postgresql://ada:open@~sesame@~/db",
        "postgresql://~:sesame/more@~/db",
        "postgresql://~:5432/sesame@~/db",
        "postgresql://ada:sesame@[/db",
        "postgresql://ada:sesame@~/db?what",
        "postgresql://horae@~/db&password=sesame",
        "postgresql://ada%3Asesame@~/db",
        "postgress://ada:sesame@~/db",
        "jdbc:postgresql://~/db?password=sesame",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_refused_in_confidence(forms[i], HORAE_INVALID, "malformed");
}

/* Port 1 takes connections and never answers. */
static void assert_gets_past_a_silent_host(const char *hosts)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/.s.PGSQL.1", rig_folder());
    const int silent = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(silent, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(silent, 8), 0);
    server_connect_with(with_folder(hosts));
    PUT(DEFAULT_REPLICA, .kind = "k");
    close(silent);
    unlink(address.sun_path);
}

/* When it is left to wait, libpq never goes on to the next host. */
static void a_host_that_does_not_answer_gives_way_to_the_next(void **state)
{
    (void)state;
    assert_gets_past_a_silent_host("host=~,~,~ port=2,1,5432 connect_timeout=1");
}

static void it_does_so_though_connect_timeout_is_as_long_as_a_call(void **state)
{
    (void)state;
    assert_gets_past_a_silent_host("host=~,~ port=1,5432 connect_timeout=10");
}

/* In this program the name "two.test" has the addresses 127.0.0.2 and 127.0.0.1. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **);
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (!name || strcmp(name, "two.test") != 0)
        return real(name, service, hints, found);
    const int error = real("127.0.0.2", service, hints, found);
    return error ? error : real("127.0.0.1", service, hints, &(*found)->ai_next);
}

static void so_does_an_address_of_one_name(void **state)
{
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    const int silent = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(silent, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(silent, 8), 0);
    assert_int_equal(getsockname(silent, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
                     0);
    char port[20], text[200];
    (void)snprintf(port, sizeof port, "--port=%d", ntohs(address.sin_port));
    (void)snprintf(text, sizeof text, "%s/tcp", rig_folder());
    assert_int_equal(mkdir(text, 0700), 0);
    char *const command[] = {
        "tools/cluster", text, "-h127.0.0.1", port, "--log_min_messages=panic", NULL};
    pid_t server;
    assert_int_equal(posix_spawn(&server, command[0], NULL, NULL, command, environ), 0);
    (void)snprintf(text, sizeof text, "host=%s/tcp %s", rig_folder(), port + 2);
    server_connect_with(text);
    connection *db;
    assert_eventually((db = database_connect(database_name())));
    database_disconnect(db);
    (void)snprintf(text, sizeof text, "host=two.test %s connect_timeout=1", port + 2);
    server_connect_with(text);
    PUT(DEFAULT_REPLICA, .kind = "k");
    close(silent);
    kill(server, SIGQUIT);
    child_await(server);
}

/* All clients share one connection to the server. */
static pid_t start_pgbouncer(void)
{
    write_file("~/pgbouncer.ini", "[databases]\npostgres = host=~ port=5432 user=horae\n"
                                  "[pgbouncer]\nunix_socket_dir = ~\nlisten_port = 6432\n"
                                  "auth_type = any\npool_mode = transaction\n"
                                  "default_pool_size = 1\n");
    char *const command[] = {"tools/cluster", "--pgbouncer", (char *)rig_folder(), NULL};
    pid_t pooler;
    assert_int_equal(posix_spawn(&pooler, command[0], NULL, NULL, command, environ), 0);
    server_connect_with("port=6432");
    connection *db;
    assert_eventually((db = database_connect(database_name())));
    database_disconnect(db);
    return pooler;
}

static void *put_fifty(void *store)
{
    for (int i = 0; i < 50; i++)
        (void)!horae_store_put(store, JOB(.kind = "k"), 1);
    return NULL;
}

static int complete_through_pooler(void *log, horae_run *run)
{
    connection *const db = database_connect(database_name());
    const bool well = database_run(db, "BEGIN", NULL) && database_complete(run, db) == HORAE_OK &&
                      database_run(db, "COMMIT", NULL);
    database_disconnect(db);
    return well ? logged(log, run) : 1;
}

static void it_all_works_through_pgbouncer_and_leaves_nothing_in_the_session(void **state)
{
    (void)state;
    const pid_t pooler = start_pgbouncer();
    replica *const one = DEFAULT_REPLICA;
    replica *const other = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = complete_through_pooler, .arg = log, .name = "own"}, NULL));
    const pthread_t threads[] = {spawn(put_fifty, one->store), spawn(put_fifty, other->store)};
    PUT(other, .kind = "unwanted", .key = "a");
    assert_ok(horae_store_cancel(other->store, "unwanted", "a"));
    assert_ok(database_put(other->store, rig_db(), JOB(.kind = "own"), 1));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_eventually(count_jobs("true") == 0);
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(log->started, 101);
    assert_int_equal(one->errors + other->errors, 0);
    /* After a LISTEN, the application's connections would collect notifications that nobody reads.
     */
    assert_int_equal(sql_integer("SELECT count(*) FROM pg_listening_channels()"), 0);
    assert_string_equal(sql_text("SELECT concat_ws(' ', current_setting('lock_timeout'), "
                                 "current_setting('enable_seqscan'))"),
                        "0 on");
    kill(pooler, SIGKILL);
    child_await(pooler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_wrong_password_is_not_shown),
        rig_test(nor_is_one_in_a_malformed_connection_string),
        rig_test(a_host_that_does_not_answer_gives_way_to_the_next),
        rig_test(it_does_so_though_connect_timeout_is_as_long_as_a_call),
        rig_test(so_does_an_address_of_one_name),
        rig_test(it_all_works_through_pgbouncer_and_leaves_nothing_in_the_session),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
