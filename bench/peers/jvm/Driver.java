import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * The driver of the JVM's executors. It reads one run a line, in the words that the native driver takes as
 * arguments, and answers each with a JSON object. So the JIT stays warm, while each run gets a new pool.
 */
final class Driver {
    private Driver() {}

    static void serve(Pool.Adapter adapter) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            System.err.println(error);
            Runtime.getRuntime().halt(1);
        });
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String request; (request = requests.readLine()) != null; ) {
            Run run = new Run(adapter, request.split(" "));
            measure(run);
            run.stopPools();
            System.out.println(json(run.metrics));
        }
        System.exit(0);
    }

    private static void measure(Run run) throws Exception {
        switch (run.workload) {
            case "flood" -> new Flood(run).measure();
            case "chains" -> new Chains(run).measure();
            case "round_trip" -> new RoundTrip(run, false).measure();
            case "try_round_trip" -> new RoundTrip(run, true).measure();
            case "paced" -> new Paced(run).measure();
            case "burst" -> Bursts.ofEmptyJobs(run);
            case "sleeps" -> Bursts.ofSleeps(run);
            default -> throw new IllegalArgumentException("no workload " + run.workload);
        }
    }

    private static String json(Map<String, Double> metrics) {
        return metrics.entrySet().stream()
                .map(metric -> "\"" + metric.getKey() + "\": " + metric.getValue())
                .collect(Collectors.joining(", ", "{", "}"));
    }
}
