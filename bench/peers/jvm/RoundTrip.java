import java.util.concurrent.atomic.AtomicLongArray;

/** One job at a time, back to back, from the submit or the try that is taken until the job's answer. */
final class RoundTrip {
    private static final int MAX_SAMPLES = 1 << 15;
    private static final int SPINS_BEFORE_YIELD = 1 << 14;

    private final Run run;
    private final Pool pool;
    private final boolean byTry;
    private final AtomicLongArray answer = Tally.newLine();

    RoundTrip(Run run, boolean byTry) throws Exception {
        this.run = run;
        this.byTry = byTry;
        pool = run.startPool(byTry);
    }

    void measure() {
        long[] samples = new long[MAX_SAMPLES];
        int trips = 0;
        for (long end = System.nanoTime() + run.warmUpTime + run.measuredTime; System.nanoTime() < end; trips++) {
            samples[trips % MAX_SAMPLES] = timeTrip(trips + 1);
        }
        run.tally.check(trips);
        run.reportPercentile("p50", samples, 0, Math.min(trips, MAX_SAMPLES), 50);
        run.reportPercentile("p99", samples, 0, Math.min(trips, MAX_SAMPLES), 99);
    }

    private long timeTrip(long ticket) {
        Runnable job = () -> {
            answer.setRelease(Tally.MIDDLE, ticket);
            run.tally.run();
        };
        long began = System.nanoTime();
        if (byTry) {
            for (int spins = 0; !pool.tryExecute().test(job); began = System.nanoTime()) {
                relax(++spins);
            }
        } else {
            pool.executor().execute(job);
        }
        for (int spins = 0; answer.getAcquire(Tally.MIDDLE) != ticket; ) {
            relax(++spins);
        }
        return System.nanoTime() - began;
    }

    private static void relax(int spins) {
        if (spins > SPINS_BEFORE_YIELD) {
            Thread.yield();
        }
    }
}
