import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;

/** Workloads for thread pools. */
final class Pool {
    /** The counter is the middle of an array, to give it a cache line of its own. */
    private static final int LEFT = 16;

    private final AtomicLongArray tasks = new AtomicLongArray(2 * LEFT);
    private final Semaphore allRan = new Semaphore(0);
    private final ExecutorService executor;

    Pool(String contender) {
        int workers = Main.param("workers");
        executor = switch (contender) {
            case "tpe" -> Main.param("capacity") > 0
                    ? bounded(workers) : Executors.newFixedThreadPool(workers);
            case "forkjoin" -> new ForkJoinPool(workers);
            default -> throw new IllegalArgumentException(contender);
        };
    }

    private static ExecutorService bounded(int workers) {
        RejectedExecutionHandler whenFull = Main.param("caller_runs") == 1
                ? new ThreadPoolExecutor.CallerRunsPolicy() : Pool::waitForRoom;
        return new ThreadPoolExecutor(workers, workers, 0, TimeUnit.SECONDS,
                new ArrayBlockingQueue<>(Main.param("capacity")), whenFull);
    }

    private static void waitForRoom(Runnable task, ThreadPoolExecutor pool) {
        try {
            pool.getQueue().put(task);
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    void execute() {
        Measure.reportCost(operations -> {
            Main.require(tasks.getAndSet(LEFT, operations) == 0, "every task ran once");
            Measure.runOnThreads(this::executeShare, operations);
            allRan.acquireUninterruptibly();
        });
        Main.require(tasks.get(LEFT) == 0, "every task ran once");
    }

    void roundTrip() {
        Measure.reportCost(operations -> Measure.runOnThreads(this::roundTripShare, operations));
    }

    private void executeShare(int operations) {
        AtomicLongArray counter = tasks;
        Semaphore done = allRan;
        Runnable task = () -> {
            if (counter.decrementAndGet(LEFT) == 0) {
                done.release();
            }
        };
        for (int i = 0; i < operations; i++) {
            executor.execute(task);
        }
    }

    private void roundTripShare(int operations) {
        long value = 0;
        try {
            for (int i = 0; i < operations; i++) {
                long sent = value;
                value = executor.submit(() -> sent + 1).get();
            }
        } catch (InterruptedException | ExecutionException error) {
            throw new IllegalStateException(error);
        }
        Main.require(value == operations, "every result came back");
    }
}
