#include "base/list.h"

#include <limits.h>

/* Merges two sorted lists into the first. Of equal elements, the first list's stay ahead. */
static void merge(hr_link *list, hr_link *later, hr_precedes precedes)
{
    for (hr_link *link = list->next; link != list && !hr_list_empty(later);) {
        hr_link *const other = later->next;
        if (precedes(other, link)) {
            hr_unlink(other);
            hr_list_append(link, other);
        } else {
            link = link->next;
        }
    }
    hr_list_splice(list, later);
}

void hr_list_sort(hr_link *list, hr_precedes precedes)
{
    hr_link sorted[sizeof(size_t) * CHAR_BIT]; /* each is empty, or has 2^i elements */
    size_t used = 0;
    while (!hr_list_empty(list)) {
        hr_link carry;
        hr_link *const first = list->next;
        hr_list_init(&carry);
        hr_unlink(first);
        hr_list_append(&carry, first);
        size_t i = 0;
        for (; i < used && !hr_list_empty(&sorted[i]); i++) {
            merge(&sorted[i], &carry, precedes);
            hr_list_splice(&carry, &sorted[i]);
        }
        if (i == used)
            hr_list_init(&sorted[used++]);
        hr_list_splice(&sorted[i], &carry);
    }
    for (size_t i = 0; i < used; i++) {
        merge(&sorted[i], list, precedes);
        hr_list_splice(list, &sorted[i]);
    }
}
