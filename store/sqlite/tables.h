/* SQLite's forms of the tables and their triggers. */
#ifndef HORAE_STORE_SQLITE_TABLES_H
#define HORAE_STORE_SQLITE_TABLES_H

#include "store/sql/tables.h"
#include "store/sql/triggers.h"
#include "store/sqlite/dialect.h"

/* clang-format off */

/* SQLite would keep a value of any type in any column. These tests cost far less than typeof().
 * Every blob sorts after all text, and only an integer is equal to its own bits. */
#define HR_ID(name) name " INTEGER PRIMARY KEY AUTOINCREMENT"
#define HR_NAME(name) name " TEXT CONSTRAINT " name "_is_text CHECK (" name " < x'')"
#define HR_NUMBER(name)                                                                            \
    name " INTEGER CONSTRAINT " name "_is_an_integer CHECK (" name " = " name " | 0)"
#define HR_COUNTER(name) HR_NUMBER(name) " NOT NULL DEFAULT 0"
#define HR_TIME(name)                                                                              \
    HR_NUMBER(name) " NOT NULL DEFAULT"                                                            \
    " (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000)"
#define HR_BLOB(name) name " BLOB"
#define HR_PAYLOAD(name) HR_PADDING ", " name " BLOB NOT NULL DEFAULT x''"
#define HR_STATE_IS_VALID "state = 'waiting' OR state = 'running' OR state = 'dead'"
#define HR_WRITER "0"
#define HR_KEYED " WITHOUT ROWID"
#define HR_BY_KIND ""
#define HR_KEY_IS_MADE_OF(columns) ""

/* The statement that fires a trigger would override an OR IGNORE there. A file may be in UTF-16. */
#define HR_REFUSE_IF(condition, message) "SELECT RAISE(ABORT, '" message "') WHERE " condition ";"
#define HR_APPEND_IF(condition, table, values)                                                     \
    "INSERT INTO " table " SELECT " values " WHERE " condition " ON CONFLICT DO NOTHING;"
#define HR_LENGTH(text) "length(CAST(" text " AS BLOB)) / length(CAST('a' AS BLOB))"
#define HR_NO_LATER_THAN(due) "min(" due ", 0)"

#define HR_CREATE_TRIGGERS                                                                         \
    "CREATE TRIGGER horae_inserted " HR_ON_INSERT " BEGIN " HR_CHECK_NEW HR_WAKE_FOR_NEW " END;"   \
    "CREATE TRIGGER horae_updated " HR_ON_UPDATE " BEGIN " HR_WAKE_FOR_OLD HR_WAKE_FOR_NEW " END;" \
    "CREATE TRIGGER horae_deleted " HR_ON_DELETE " BEGIN " HR_WAKE_FOR_OLD " END;"                 \
    "CREATE TRIGGER horae_got_turn AFTER UPDATE OF has_turn ON horae_jobs FOR EACH ROW"            \
    " WHEN NEW.has_turn AND NOT OLD.has_turn"                                                      \
    " BEGIN " HR_WAKE_LANE_OF("NEW.", HR_NO_LATER_THAN("NEW.due")) " END;"

/* clang-format on */

#endif
