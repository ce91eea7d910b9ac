/* Room that is set aside on the disk, in the file NAME-reserve beside the database.
 *
 * SQLite needs room even to delete a row: for the log, and for the checkpoint that lets the log be
 * used again. So a put succeeds only while the reserve is whole, and any other write that finds the
 * disk full deletes the reserve and tries again. The file holds no data. */
#ifndef HORAE_STORE_SQLITE_RESERVE_H
#define HORAE_STORE_SQLITE_RESERVE_H

#include "store/sqlite/file.h"
#include "store/sqlite/statements.h"

/* The reserve has room for a checkpoint that adds this many bytes to the database. */
enum { HR_SQLITE_FULL_LOG = 5 << 20 };

/* Finds how many bytes the next checkpoint will add. That is negative if the database has
 * shrunk. */
bool hr_sqlite_checkpoint_adds(hr_sqlite_use *use, const hr_sqlite_file *file, int64_t *bytes);

/* What a transaction has added. */
typedef struct {
    int64_t bytes, largest_payload;
} hr_sqlite_growth;

/* Makes the reserve whole, for a transaction that has the write lock. `size` is that of the
 * database and its log. It fails only if the disk is too full for that. If the reserve has to be
 * made anew, the query `largest` gives the size of the largest payload that is already stored. */
bool hr_sqlite_reserve(hr_sqlite_use *use, const hr_sqlite_file *file, int64_t size,
                       hr_sqlite_growth growth, const char *largest);

/* Whether the reserve has been made again, and the disk has ample room beside it. */
bool hr_sqlite_room_is_back(const hr_sqlite_file *file);

/* Frees as much of the reserve as the next checkpoint on `db` will add. False if there is none. */
bool hr_sqlite_spend_reserve(const hr_sqlite_file *file, sqlite3 *db);

/* Deletes the reserve. Returns false if there was none. */
bool hr_sqlite_release_reserve(const hr_sqlite_file *file);

#endif
