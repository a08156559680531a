import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;

/** Many jobs at once into a pool at rest. */
final class Bursts {
    private static final long REST = 3 * Run.MILLISECOND;
    private static final long SLEEP_TIME = 5 * Run.MILLISECOND;

    private Bursts() {}

    static void ofEmptyJobs(Run run) throws Exception {
        Executor pool = run.startPool(false).executor();
        long jobs = run.option("jobs", 256);
        int warm = (int) (run.warmUpTime / REST);
        long[] times = new long[warm + (int) (run.measuredTime / REST) + 1];
        for (int burst = 0; burst < times.length; burst++) {
            Run.sleepFor(REST);
            long began = System.nanoTime();
            submit(pool, run.tally, jobs);
            run.tally.await((burst + 1) * jobs);
            times[burst] = System.nanoTime() - began;
        }
        run.tally.check(times.length * jobs);
        run.reportPercentile("p50", times, warm, times.length, 50);
    }

    static void ofSleeps(Run run) throws Exception {
        Executor pool = run.startPool(false).executor();
        int jobs = (int) run.option("jobs", 2000);
        CountDownLatch allSlept = new CountDownLatch(jobs);
        Runnable job = () -> {
            Run.sleepFor(SLEEP_TIME);
            run.tally.run();
            allSlept.countDown();
        };
        Run.sleepFor(SLEEP_TIME);
        long began = System.nanoTime();
        submit(pool, job, jobs);
        allSlept.await();
        run.report("elapsed", System.nanoTime() - began);
        run.reportThreads(0);
        run.tally.check(jobs);
    }

    private static void submit(Executor pool, Runnable job, long count) {
        for (long i = 0; i < count; i++) {
            pool.execute(job);
        }
    }
}
