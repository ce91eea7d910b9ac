/* Blocks that can grow large and must go back to the system when freed. malloc may keep a freed
 * block of many megabytes, so large ones are mapped. A page costs nothing until it is touched. */
#ifndef HORAE_BASE_PAGES_H
#define HORAE_BASE_PAGES_H

#include <stddef.h>

/* Returns uninitialised memory, or NULL if memory ran out. */
void *hr_pages_alloc(size_t size);

/* `size` must be the size that was passed to hr_pages_alloc. */
void hr_pages_free(void *block, size_t size);

#endif
