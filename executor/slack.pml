/* A model of slack (scheduled/slack.c and deadlines.c), on top of sleep.pml. A task that is not yet
 * due has a slack of SLACK or of 0. A second watcher picks any time after the first one's.
 *
 * The model checks three things. While no worker is in a run, no task waits for longer than its own
 * slack. A task that has never had another near its deadline then does not wait at all. While a
 * worker is in a run, the first task waits at most twice its slack. */

#define SLACK 1

#define WORKERS 2
#define CORE 2
#define NAP 0
#define BEGIN_IN_RUNS 0
#define LAST_SUBMIT 2
#define LAST_DEADLINE 4
#define LAST_TIME 7

/* These repeat sleep.pml, which can be included only after the inlines that it calls. */
#define NEVER 99
#define MIN(a, b) ((a) < (b) -> (a) : (b))

#define FIRST (deadline[0] <= deadline[1] -> 0 : 1)
#define MAY_WAIT(t) (deadline[t] <= time -> slack[t] : SLACK)
#define SHARED_PATIENCE (had_neighbours -> MIN(MAY_WAIT(0), MAY_WAIT(1)) : 0)
#define PATIENCE (ANY(RUNS) -> 2 * slack[FIRST] : SHARED_PATIENCE)

#define COVER cover
#ifdef BUG_ONLY_AN_EARLIER_DEADLINE_WAKES
#define LATER_NOTICE NEVER
#else
#define LATER_NOTICE notice + slack[_pid - WORKERS]
#endif

byte slack[2];
byte cover = NEVER;
bool had_neighbours; /* only the check uses this */

inline grant_slack()
{
    if
    :: notice > time -> slack[_pid - WORKERS] = SLACK
    :: skip
    fi;
    cover = (notice < cover -> notice : cover);
    had_neighbours = had_neighbours || deadline[1 - FIRST] <= deadline[FIRST] + SLACK
}

#define LIMIT(t) (deadline[t] + slack[t])

inline publish_cover()
{
    if
#ifdef BUG_ANY_WATCHER_COVERS
    :: next <= time -> cover = NEVER
#else
    :: next <= time -> cover = MIN(deadline[FIRST] + 2 * slack[FIRST], NEVER)
#endif
    :: else
    fi
}

/* hr_slack_wake_time. If a cancel has left `next` too early, the worker sleeps until that time
 * anyway. */
inline find_wake_time()
{
    if
    :: seen != NEVER && next == deadline[FIRST] ->
#ifdef BUG_WAITS_WITH_NO_NEIGHBOUR
       seen = MIN(LIMIT(0), LIMIT(1))
#else
       seen = deadline[1 - FIRST];
       seen = (seen <= MIN(LIMIT(0), LIMIT(1)) -> seen : deadline[FIRST])
#endif
    :: seen != NEVER && next == deadline[FIRST] -> /* for a neighbour that is not modelled */
       seen = MIN(LIMIT(0), LIMIT(1));
       had_neighbours = true
    :: else
    fi
}

inline back_up()
{
    seen >= MIN(watching[0], watching[1]) && seen < LAST_TIME;
    wake_at = MIN(watching[0], watching[1]) + 1;
    do
    :: wake_at < LAST_TIME -> wake_at++
    :: break
    od;
    state[_pid] = watcher;
    watching[_pid] = wake_at;
    publish()
}

#include "sleep.pml"
