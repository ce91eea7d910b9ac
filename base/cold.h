/* HR_COLD goes before the definition of a function whose speed does not matter: one that runs once
 * for each pool or thread, or only after something has gone wrong. The compiler makes it small
 * instead of fast, along with the static functions that only it calls.
 *
 * Do not mark a function that a busy one always calls, such as the set-up before a worker's loop.
 * The compiler would take all that follows the call for cold too. */
#ifndef HORAE_BASE_COLD_H
#define HORAE_BASE_COLD_H

#define HR_COLD __attribute__((cold))

#endif
