#include "store/slice.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/database.h"

bool hr_slice_query(hr_slice *self, hr_query *query)
{
    query->gives_way = query->by_index = true;
    return hr_database_tend(self->store, &self->call, query);
}

bool hr_slice_lacks_memory(hr_slice *self)
{
    (void)snprintf(self->call.why, sizeof self->call.why, "out of memory");
    return false;
}

bool hr_bookmark_set(hr_bookmark *self, hr_value name)
{
    char *space = realloc(self->bytes, name.size + 1);
    if (!space)
        return false;
    *self = (hr_bookmark){space, name.size};
    hr_copy_text(name, &space);
    return true;
}

void hr_bookmark_clear(hr_bookmark *self)
{
    free(self->bytes);
    *self = (hr_bookmark){0};
}

hr_value hr_bookmark_value(const hr_bookmark *self)
{
    return (hr_value){.type = HR_TEXT, .bytes = self->bytes ? self->bytes : "", .size = self->size};
}
