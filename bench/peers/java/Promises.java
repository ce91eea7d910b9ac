import java.util.concurrent.CompletableFuture;

/** The cost of a promise: it is made, fulfilled and read, all on one thread. */
final class Promises {
    /** Each is stored here, as a real one would be shared, so that the JIT cannot leave it out. */
    private final Object[] shared = new Object[1024];

    void keep() {
        Measure.reportCost(operations -> {
            int kept = 0;
            for (int i = 0; i < operations; i++) {
                var promise = new CompletableFuture<Object>();
                shared[i & 1023] = promise;
                promise.complete(this);
                kept += promise.join() == this ? 1 : 0;
            }
            Main.require(kept == operations, "every result came back");
        });
    }
}
