import java.util.concurrent.atomic.AtomicLong;

/** A server's idle timeouts, as in the C harness's connections.c. */
final class Connections {
    /** How early or late a timeout may fire without failing the check on the expiries. */
    private static final long TOLERANCE = 20 * Measure.MILLISECOND;

    /** It is its own timer's body, so that a packet allocates nothing but the timer. */
    private final class Connection implements Timers.Body {
        volatile boolean expired;
        Object timer;

        @Override
        public void run() {
            expired = true;
            expiries.incrementAndGet();
        }
    }

    /** When a batch really ran. */
    private record Span(long began, long ended) {}

    private final Connection[] connections = new Connection[Main.param("connections")];
    private final long timeout = Main.param("timeout_ms") * Measure.MILLISECOND;
    private final int closeOneIn = Main.param("close_one_in");
    private final long period = Main.param("period_ms") * Measure.MILLISECOND;
    private final int batchSize = (int) (Main.param("rate") * period / Measure.SECOND);
    private final Xorshift random = new Xorshift();
    private final AtomicLong expiries = new AtomicLong();
    private final Timers timers;

    Connections(String contender) {
        timers = Timers.start(contender);
    }

    void serve() {
        int count = Main.param("count");
        Main.require(connections.length > 0 && closeOneIn > 0 && batchSize > 0
                && count >= batchSize, "there are connections, and events for a batch");
        // Nothing expires during the first timeout, so the warm-up counts from its end.
        int warm = (int) ((timeout + Main.param("warmup_ms") * Measure.MILLISECOND) / period);
        int measured = count / batchSize;
        int last = warm + measured + 1;
        Span[] spans = new Span[last + 1];
        long cpu = Usage.processCpu(); // links the native call before the measurement

        spans[0] = openAll();
        // Moves the connections to the old generation, as in a long-running process.
        System.gc();
        long start = System.nanoTime();
        for (int batch = 1; batch < last; batch++) {
            if (batch == warm + 1) {
                cpu = Usage.processCpu();
            }
            spans[batch] = runBatch(start + batch * period, batchSize);
        }
        cpu = Usage.processCpu() - cpu;
        long began = runBatch(start + last * period, 0).began();
        long expired = expiries.get();
        spans[last] = new Span(began, System.nanoTime());

        Main.require(began - start < last * period * 11 / 10, "the contender kept the rate");
        checkExpiries(expired, spans);
        Main.report("cpu_ns", (double) cpu / measured / batchSize);
        Main.report("expiries", expired);
    }

    private Span openAll() {
        long began = System.nanoTime();
        for (int i = 0; i < connections.length; i++) {
            connections[i] = new Connection();
            connections[i].timer = timers.schedule(connections[i], timeout);
        }
        return new Span(began, System.nanoTime());
    }

    private Span runBatch(long due, int events) {
        Measure.sleep(due - System.nanoTime());
        long began = System.nanoTime();
        for (int i = 0; i < events; i++) {
            handle(connections[nextIndex(random)]);
        }
        return new Span(began, System.nanoTime());
    }

    /** Also draws whether the event closes its connection, to stay in step with the C harness. */
    private int nextIndex(Xorshift source) {
        int index = (int) source.below(connections.length);
        source.below(closeOneIn);
        return index;
    }

    /** None of the Java contenders can move a timer, so a packet is the same work as a close. */
    private void handle(Connection connection) {
        timers.cancel(connection.timer);
        if (connection.expired) {
            connection.expired = false;
        }
        connection.timer = timers.schedule(connection, timeout);
    }

    /**
     * Replays the events to find how long each connection was silent. There must be at least as
     * many expiries as silences that were surely longer than the timeout, and at most as many as
     * may have been.
     */
    private void checkExpiries(long expired, Span[] spans) {
        Xorshift replay = new Xorshift();
        int[] heardIn = new int[connections.length];
        int last = spans.length - 1;
        long fewest = 0;
        long most = 0;
        for (int batch = 1; batch <= last; batch++) {
            for (int i = 0; i < (batch < last ? batchSize : connections.length); i++) {
                int index = batch < last ? nextIndex(replay) : i;
                Span heard = spans[heardIn[index]];
                fewest += spans[batch].began() - heard.ended() > timeout + TOLERANCE ? 1 : 0;
                most += spans[batch].ended() - heard.began() > timeout - TOLERANCE ? 1 : 0;
                heardIn[index] = batch;
            }
        }
        Main.require(expired >= fewest, "the connections that fell silent expired");
        Main.require(expired <= most, "only connections that fell silent expired");
    }
}
