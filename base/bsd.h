/* The BSD list and tree macros: the system's own if it has them, and otherwise libbsd's. */
#ifndef HORAE_BASE_BSD_H
#define HORAE_BASE_BSD_H

#if __has_include(<sys/tree.h>)
#include <sys/queue.h>
#include <sys/tree.h>
#else
#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#endif

#endif
