/* What every public header needs. Nothing here is for programs to use. */
#ifndef HORAE_LINKAGE_H
#define HORAE_LINKAGE_H

/* The library is built with hidden visibility. Only what is declared between these two macros is
 * exported. */
#ifdef __cplusplus
#define HORAE_BEGIN_API                                \
    _Pragma("GCC visibility push(default)") extern "C" \
    {
#define HORAE_END_API \
    }                 \
    _Pragma("GCC visibility pop")
#else
#define HORAE_BEGIN_API _Pragma("GCC visibility push(default)")
#define HORAE_END_API _Pragma("GCC visibility pop")
#endif

#define HORAE_MUST_CHECK __attribute__((warn_unused_result))

/* This macro follows each field that a program may leave out of an initialiser. It gives the field
 * a default in C++, whose compilers would otherwise warn that it is missing. */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define HORAE_ZERO_ = {}
#else
#define HORAE_ZERO_
#endif

#endif
