import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** One run's options, pools and metrics. The workloads mirror the native ones, which give the reasons. */
final class Run {
    static final long MICROSECOND = 1_000;
    static final long MILLISECOND = 1_000_000;
    static final long SECOND = 1_000_000_000;
    static final int MAX_IN_FLIGHT = 65_536;
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    final String workload;
    final long measuredTime;
    final long warmUpTime;
    final Tally tally = new Tally();
    final Map<String, Double> metrics = new HashMap<>();
    private final Pool.Adapter adapter;
    private final Map<String, Long> options = new HashMap<>();
    private final List<Pool> pools = new ArrayList<>();
    private final int ownThreads = THREADS.getThreadCount();

    Run(Pool.Adapter adapter, String[] words) {
        this.adapter = adapter;
        workload = words[0];
        for (String word : Arrays.copyOfRange(words, 1, words.length)) {
            String[] pair = word.split("=");
            options.put(pair[0], Long.parseLong(pair[1]));
        }
        measuredTime = option("time", 100 * MILLISECOND);
        warmUpTime = measuredTime / 3;
    }

    long option(String name, long fallback) {
        return options.getOrDefault(name, fallback);
    }

    Pool startPool(boolean forTries) throws Exception {
        Pool pool = adapter.start((int) option("min_threads", 1), (int) option("max_threads", 1), forTries);
        pools.add(pool);
        return pool;
    }

    void stopPools() throws Exception {
        for (Pool pool : pools) {
            pool.stop().close();
        }
    }

    void report(String metric, double value) {
        metrics.put(metric, value);
    }

    void reportThreads(int submitters) {
        report("threads", THREADS.getThreadCount() - ownThreads - submitters);
    }

    void reportRate() {
        sleepFor(warmUpTime);
        long began = System.nanoTime();
        long before = tally.total();
        sleepFor(measuredTime);
        report("rate", (double) (tally.total() - before) * MICROSECOND / (System.nanoTime() - began));
    }

    void reportPercentile(String metric, long[] samples, int first, int end, int percent) {
        Arrays.sort(samples, first, end);
        report(metric, samples[first + ((end - first) * percent + 99) / 100 - 1]);
    }

    /** The compiler and the collector are not Java threads, so the executor is not charged for them. */
    static long othersCpuTime() {
        long own = Thread.currentThread().getId();
        long time = 0;
        for (long id : THREADS.getAllThreadIds()) {
            time += id == own ? 0 : Math.max(0, THREADS.getThreadCpuTime(id));
        }
        return time;
    }

    static void sleepFor(long time) {
        long end = System.nanoTime() + time;
        for (long left = time; left > 0; left = end - System.nanoTime()) {
            LockSupport.parkNanos(left);
        }
    }
}
