import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLongArray;

/** Submitters that never let up. All submit the same job object, so the driver allocates nothing. */
final class Flood {
    private static final long POLL_INTERVAL = 100 * Run.MICROSECOND;
    private static final long WINDOW_OF_WORK = Run.MAX_IN_FLIGHT * Run.MICROSECOND;
    private static final long MAX_CHUNK = 1024;

    private final Run run;
    private final Executor[] pools;
    private final Thread[] submitters;
    private final Runnable job;
    private final long jobTime;
    private final long window;
    private final int chunk;
    private final long nap;
    private final AtomicLongArray issued = Tally.newLine();
    private volatile boolean stopping;

    Flood(Run run) throws Exception {
        this.run = run;
        pools = new Executor[(int) run.option("pools", 1)];
        for (int i = 0; i < pools.length; i++) {
            pools[i] = run.startPool(false).executor();
        }
        submitters = new Thread[(int) run.option("submitters", 1)];
        jobTime = run.option("job_time", 0);
        job = jobTime > 0 ? this::work : run.tally;
        window = jobTime > Run.MICROSECOND ? WINDOW_OF_WORK / jobTime : Run.MAX_IN_FLIGHT;
        chunk = (int) Math.max(1, Math.min(window / (4L * submitters.length), MAX_CHUNK));
        nap = submitters.length * Math.max(window * jobTime / (8 * run.option("cpus", 1)), POLL_INTERVAL);
    }

    void measure() throws InterruptedException {
        for (int i = 0; i < submitters.length; i++) {
            submitters[i] = new Thread(this::submitUntilStopped);
            submitters[i].start();
        }
        run.reportRate();
        run.reportThreads(submitters.length);
        stopping = true;
        for (Thread submitter : submitters) {
            submitter.join();
        }
        run.tally.check(issued.get(Tally.MIDDLE));
    }

    private void work() {
        for (long worked = 0, last = System.nanoTime(); worked < jobTime; ) {
            long step = System.nanoTime() - last;
            last += step;
            worked += step < Run.MICROSECOND ? step : 0;
        }
        run.tally.run();
    }

    private void submitUntilStopped() {
        long finished = 0;
        for (int turn = 0; !stopping; ) {
            long jobs = issued.get(Tally.MIDDLE);
            if (jobs + chunk > finished + window) {
                finished = run.tally.total();
            }
            if (jobs + chunk > finished + window) {
                Run.sleepFor(nap);
            } else if (issued.compareAndSet(Tally.MIDDLE, jobs, jobs + chunk)) {
                submitChunk(pools[turn++ % pools.length], job, chunk);
            }
        }
    }

    private static void submitChunk(Executor pool, Runnable job, int count) {
        for (int i = 0; i < count; i++) {
            pool.execute(job);
        }
    }
}
