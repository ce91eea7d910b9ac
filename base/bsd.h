/* The BSD list and tree macros: libbsd's or, on a BSD, the system's own. */
#ifndef HORAE_BASE_BSD_H
#define HORAE_BASE_BSD_H

#if __has_include(<sys/tree.h>) && !__has_include(<bsd/sys/tree.h>)
#include <sys/queue.h>
#include <sys/tree.h>
#else
#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#endif

#endif
