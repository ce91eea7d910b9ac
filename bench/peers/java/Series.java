import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLongArray;

/** Workloads for timers that repeat, at a fixed rate. */
final class Series {
    private static final long MILLISECOND = Measure.MILLISECOND;

    private final int count = Main.param("series");
    private final Future<?>[] series = new Future<?>[count];
    private final ScheduledExecutorService executor;

    Series(String contender) {
        executor = ((Timers.Jdk) Timers.start(contender)).executor();
    }

    void tick() {
        // Quick ticks first, which give the JIT compiler time to finish.
        Measure.warmUp(() -> {
            start(count * 10 * Measure.MICROSECOND);
            Measure.sleep(100 * MILLISECOND);
            cancel();
        });
        System.gc();

        long period = Main.param("period_ms") * MILLISECOND;
        long window = Main.param("timed_ms") * MILLISECOND;
        long began = System.nanoTime();
        AtomicLongArray ticks = start(period);
        Measure.sleep(period);

        long before = sum(ticks);
        long cpu = Usage.processCpu();
        Measure.sleep(window);
        cpu = Usage.processCpu() - cpu;
        long timed = sum(ticks) - before;

        long due = count * window / period;
        Main.require(timed > due - due / 5, "the ticks keep up");
        for (int i = 0; i < count; i++) {
            long ticked = ticks.get(i);
            Main.require(ticked >= 1 && ticked <= (System.nanoTime() - began) / period + 1,
                    "every series ticks, and none too often");
        }
        Main.report("cpu_ns", (double) cpu / timed);
    }

    void weigh() {
        Runnable body = () -> Main.require(false, "no distant series ticks");
        long before = Usage.liveHeap();
        for (int i = 0; i < count; i++) {
            long first = Measure.HOUR + i * MILLISECOND;
            series[i] = executor.scheduleAtFixedRate(body, first, Measure.HOUR, NANOSECONDS);
        }
        Main.report("bytes", (double) (Usage.liveHeap() - before) / count);
        cancel();
    }

    private AtomicLongArray start(long period) {
        AtomicLongArray ticks = new AtomicLongArray(count);
        Xorshift random = new Xorshift();
        for (int i = 0; i < count; i++) {
            int mine = i;
            Runnable body = () -> ticks.setOpaque(mine, ticks.getOpaque(mine) + 1);
            long first = random.below(period);
            series[i] = executor.scheduleAtFixedRate(body, first, period, NANOSECONDS);
        }
        return ticks;
    }

    private void cancel() {
        for (Future<?> each : series) {
            Main.require(each.cancel(false), "every series was pending");
        }
    }

    private long sum(AtomicLongArray ticks) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += ticks.get(i);
        }
        return sum;
    }
}
