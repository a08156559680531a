import java.util.concurrent.Executor;

/** An open loop: jobs go out on a fixed schedule, and a job's wait counts from when it was due. */
final class Paced {
    private static final long SLEEPER_TIME = 20 * Run.MILLISECOND;

    private final Run run;
    private final Executor pool;
    private final long interval;
    private final long sleepersPercent;
    private final int warm;
    private final int end;
    private final long[] startedAt;
    private final long[] submitTimes;
    private long firstDue;
    private long finished;

    Paced(Run run) throws Exception {
        this.run = run;
        pool = run.startPool(false).executor();
        interval = Run.SECOND / run.option("per_second", 10_000);
        sleepersPercent = run.option("sleepers_percent", 0);
        warm = (int) (run.warmUpTime / interval);
        end = warm + (int) (run.measuredTime / interval) + 2;
        startedAt = new long[end];
        submitTimes = new long[end];
    }

    void measure() {
        firstDue = System.nanoTime();
        for (int job = 0; job < warm; job++) {
            send(job);
        }
        long paused = System.nanoTime();
        long cpuBefore = Run.othersCpuTime();
        long began = System.nanoTime();
        // Reading every thread's clock is slow, and no fault of the executor's.
        firstDue += began - paused;
        for (int job = warm; job < end; job++) {
            send(job);
        }
        run.report("cpu", (double) (Run.othersCpuTime() - cpuBefore) / (System.nanoTime() - began));
        run.tally.check(end);
        reportWaits();
        run.reportPercentile("submit", submitTimes, warm, end, 50);
    }

    private boolean isSleeper(int job) {
        return job * sleepersPercent % 100 < sleepersPercent;
    }

    private long dueAt(int job) {
        return firstDue + job * interval;
    }

    private Runnable newJob(int job) {
        Tally tally = run.tally;
        long[] times = startedAt;
        if (isSleeper(job)) {
            return () -> {
                Run.sleepFor(SLEEPER_TIME);
                tally.run();
            };
        }
        return () -> {
            times[job] = System.nanoTime();
            tally.run();
        };
    }

    private void send(int job) {
        Runnable next = newJob(job);
        while (job >= finished + Run.MAX_IN_FLIGHT) {
            Thread.yield();
            finished = run.tally.total();
        }
        long began;
        do {
            began = System.nanoTime();
        } while (began < dueAt(job));
        pool.execute(next);
        submitTimes[job] = System.nanoTime() - began;
    }

    private void reportWaits() {
        long[] waits = new long[end - warm];
        int count = 0;
        for (int job = warm; job < end; job++) {
            if (!isSleeper(job)) {
                waits[count++] = startedAt[job] - dueAt(job);
            }
        }
        run.reportPercentile("p50", waits, 0, count, 50);
        run.reportPercentile("p99", waits, 0, count, 99);
    }
}
