/* Circular, intrusive lists. Unlike a TAILQ, an element leaves in O(1) without knowing its list,
 * which is what lets a timer be cancelled from whichever bucket or queue it is in. */
#ifndef HORAE_BASE_LIST_H
#define HORAE_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define HR_CONTAINER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Both an element's link and a list's head. A zeroed link is in no list. */
typedef struct hr_link {
    struct hr_link *next, *prev;
} hr_link;

static inline void hr_list_init(hr_link *list)
{
    list->next = list->prev = list;
}

static inline bool hr_list_empty(const hr_link *list)
{
    return list->next == list;
}

static inline bool hr_linked(const hr_link *link)
{
    return link->next != NULL;
}

static inline void hr_list_append(hr_link *list, hr_link *link)
{
    link->next = list;
    link->prev = list->prev;
    list->prev->next = link;
    list->prev = link;
}

static inline void hr_list_prepend(hr_link *list, hr_link *link)
{
    hr_list_append(list->next, link);
}

static inline void hr_unlink(hr_link *link)
{
    link->prev->next = link->next;
    link->next->prev = link->prev;
    link->next = NULL;
}

/* Moves all of `from` to the end of `list`. */
static inline void hr_list_splice(hr_link *list, hr_link *from)
{
    if (hr_list_empty(from))
        return;
    from->next->prev = list->prev;
    list->prev->next = from->next;
    from->prev->next = list;
    list->prev = from->prev;
    hr_list_init(from);
}

typedef bool (*hr_precedes)(const hr_link *a, const hr_link *b);

/* A stable merge sort. It never allocates. */
void hr_list_sort(hr_link *list, hr_precedes precedes);

#endif
