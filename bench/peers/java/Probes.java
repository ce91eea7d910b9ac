import java.util.Arrays;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/** Timers that fire and record how late they were. */
final class Probes {
    private final Timers timers;
    private final Semaphore done = new Semaphore(0);
    private final AtomicInteger fired = new AtomicInteger();
    private final AtomicInteger stored = new AtomicInteger();
    private long[] samples;
    private int expected;

    Probes(Timers timers) {
        this.timers = timers;
        settle();
    }

    /** Returns once the contender's threads have finished the work that earlier calls left. */
    void settle() {
        // Twice, because the first may overtake clean-up that is in the same batch.
        for (int i = 0; i < 2; i++) {
            timers.schedule(done::release, 0);
            await();
        }
    }

    void reset(int capacity) {
        settle();
        samples = new long[capacity];
        expected = 0;
        fired.set(0);
        stored.set(0);
    }

    /** Announces count calls of at(); await() returns when all have fired. */
    void expect(int count) {
        expected += count;
    }

    void at(long due) {
        schedule(due - System.nanoTime(), due);
    }

    void await() {
        done.acquireUninterruptibly();
    }

    void once(long delay) {
        expect(1);
        schedule(delay, System.nanoTime() + delay);
        await();
    }

    void reportLateness() {
        settle();
        Main.require(fired.get() == expected, "every timer fired once");
        Arrays.sort(samples, 0, expected);
        Main.report("median_ns", percentile(50));
        Main.report("p99_ns", percentile(99));
        Main.report("worst_ns", percentile(100));
    }

    private void schedule(long delay, long due) {
        timers.schedule(() -> record(due), delay);
    }

    private void record(long due) {
        long lateness = Math.abs(System.nanoTime() - due);
        int goal = expected;
        samples[fired.getAndIncrement()] = lateness;
        if (stored.incrementAndGet() == goal) {
            done.release();
        }
    }

    private long percentile(long percent) {
        return samples[(int) ((expected - 1) * percent / 100)];
    }
}
