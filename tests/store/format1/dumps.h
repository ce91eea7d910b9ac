/* What the tests of stored formats share. Each of these asserts that it succeeds. */
#ifndef HORAE_TESTS_STORE_FORMAT1_DUMPS_H
#define HORAE_TESTS_STORE_FORMAT1_DUMPS_H

#include "tests/store/rig.h"

#define of_kind(name, kind) sql_integer("SELECT " name " FROM horae_jobs WHERE kind = '%s'", kind)
#define stored_format() sql_integer("SELECT version FROM horae_schema")

/* The text of tests/store/formatN/data/ENGINE`ending`. Valid until the next call. */
const char *read_data(int format, const char *ending);

/* Into the empty database. */
void load_dump(int format);

/* Adds that many jobs of the kind "backlog", with payloads of 100 bytes. Half have keys. */
void add_backlog(int count);

/* A number that depends on all that format 1 stores of each job, but for its holder. */
int64_t jobs_checksum(void);

/* Compares the columns, indexes, triggers and functions. It leaves only new, empty tables. */
void assert_tables_are_as_new(void);

/* For a child: opens the store and puts a job of the kind "child". Returns its exit status. */
int open_and_put(const char *name);

/* The size of a large test's backlog. HORAE_SOAK_JOBS sets that, and turns on the slow tests. */
int backlog_size(void);
bool is_soak(void);

/* Sleeps for longer than an ordinary call may take. */
void outlast_a_call(void);

#endif
