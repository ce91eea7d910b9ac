/* The version of the headers, and of the library that is loaded. */
#ifndef HORAE_VERSION_H
#define HORAE_VERSION_H

#include <horae/linkage.h>

HORAE_BEGIN_API

#define HORAE_VERSION_MAJOR 0
#define HORAE_VERSION_MINOR 3
#define HORAE_VERSION_PATCH 0

/* The headers' version as one number, for comparisons: 1.2.3 is 10203. */
#define HORAE_VERSION \
    (HORAE_VERSION_MAJOR * 10000 + HORAE_VERSION_MINOR * 100 + HORAE_VERSION_PATCH)

/* Returns the HORAE_VERSION that the loaded library was built with. */
int horae_version(void);

HORAE_END_API

#endif
