#ifndef HORAE_BASE_PREFETCH_H
#define HORAE_BASE_PREFETCH_H

#include <stdint.h>

/* Starts to fetch a cache line that is about to be written. Any address will do, valid or not. */
static inline void hr_prefetch(const void *base, uintptr_t offset)
{
    const uintptr_t address = (uintptr_t)base + offset;
#ifdef __x86_64__
    /* __builtin_prefetch would fetch a shared copy here, which the write must then upgrade. */
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch((const void *)address, 1);
#endif
}

#endif
