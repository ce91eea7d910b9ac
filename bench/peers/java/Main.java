import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** Usage: Main CONTENDER PROGRAM name=value... The programs mirror those of the C harness. */
final class Main {
    private static final Map<String, String> PARAMS = new HashMap<>();

    static int param(String name) {
        require(PARAMS.containsKey(name), "the argument " + name + "=VALUE is given");
        return Integer.parseInt(PARAMS.get(name));
    }

    static void report(String metric, double value) {
        System.out.printf(Locale.ROOT, "%s %.3f%n", metric, value);
    }

    static void require(boolean holds, String expectation) {
        if (!holds) {
            System.err.println("check failed: " + expectation);
            Runtime.getRuntime().halt(1);
        }
    }

    public static void main(String[] arguments) {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            require(false, "nothing throws, but got " + error);
        });
        for (int i = 2; i < arguments.length; i++) {
            String[] pair = arguments[i].split("=", 2);
            PARAMS.put(pair[0], pair[1]);
        }
        String contender = arguments[0];
        switch (arguments[1]) {
            case "execute" -> new Pool(contender).execute();
            case "round-trip" -> new Pool(contender).roundTrip();
            case "schedule-cancel" -> new Pending(contender).scheduleCancel();
            case "replace" -> new Pending(contender).replace();
            case "push-back" -> new Pending(contender).pushBack();
            case "memory" -> new Pending(contender).memory();
            case "idle" -> new Pending(contender).idle();
            case "fire" -> new Firing(contender).fire();
            case "tick" -> new Firing(contender).tick();
            case "light-load" -> new Firing(contender).lightLoad();
            case "connections" -> new Connections(contender).serve();
            case "tick-series" -> new Series(contender).tick();
            case "weigh-series" -> new Series(contender).weigh();
            case "promise" -> new Promises().keep();
            default -> throw new IllegalArgumentException(arguments[1]);
        }
        Runtime.getRuntime().halt(0);
    }
}
