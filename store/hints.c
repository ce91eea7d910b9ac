#include "store/hints.h"

static void listen(hr_thread *thread)
{
    hr_hints *const self = HR_CONTAINER(thread, hr_hints, thread);
    horae_store *const store = self->store;
    while (!atomic_load(&self->stopping)) { /* pairs with the store in hr_hints_stop */
        hr_hint hint = HR_ANY_NEWS;
        if (store->engine->ops->listen)
            hint = store->engine->ops->listen(store->engine, self->stop_fd);
        else
            hr_file_watch_await(self->files, self->stop_fd);
        hr_lock(&store->lock);
        hr_store_hint(store, hint);
        /* Wait until the poller has acted, since more hints would say nothing new, and a busy
         * database gives thousands. With a server the wait is short, because the server has to keep
         * its notifications until they are read. */
        const hr_limit limit = {.until =
                                    store->engine->ops->listen ? hr_now() + 100 * HR_MS : HR_NEVER,
                                .uninterruptible = true};
        while (store->hint != 0 && !atomic_load(&self->stopping) && hr_now() < limit.until)
            hr_wait_in(&store->hinter, &store->lock, limit);
        hr_unlock(&store->lock);
    }
}

static void close_descriptors(hr_hints *self)
{
    hr_file_watch_close(self->files);
    hr_system_poller_close(self->stop);
}

horae_status hr_hints_start(hr_hints *self, horae_store *store)
{
    self->store = store;
    const horae_status status = hr_system_poller_open(NULL, &self->stop, &self->stop_fd);
    if (status != HORAE_OK)
        return status;
    if (!store->engine->ops->listen)
        self->files =
            hr_file_watch_open(store->engine->files, 2); /* if that fails, polls will do */
    if (hr_thread_start(&self->thread, &store->thread_plan, 2, listen))
        return HORAE_OK;
    close_descriptors(self);
    return HORAE_NO_THREAD;
}

void hr_hints_stop(hr_hints *self)
{
    hr_lock(&self->store->lock);
    atomic_store(&self->stopping, true);
    hr_wake_all(&self->store->hinter, &self->store->lock);
    hr_unlock(&self->store->lock);
    hr_system_poller_raise(self->stop);
    pthread_join(self->thread.id, NULL);
    close_descriptors(self);
}
