import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/** Jobs that each submit their successor. One object serves a whole chain. */
final class Chains {
    private final Run run;
    private final Executor pool;
    private final AtomicLong submitted = new AtomicLong();
    private final Semaphore ended = new Semaphore(0);
    private volatile boolean stopping;

    private final class Chain implements Runnable {
        private final AtomicLongArray length = Tally.newLine();

        @Override
        public void run() {
            long place = length.getPlain(Tally.MIDDLE) + 1;
            length.setPlain(Tally.MIDDLE, place);
            run.tally.run();
            if (stopping) {
                submitted.addAndGet(place);
                ended.release();
            } else {
                pool.execute(this);
            }
        }
    }

    Chains(Run run) throws Exception {
        this.run = run;
        pool = run.startPool(false).executor();
    }

    void measure() throws InterruptedException {
        int count = (int) run.option("chains", 64);
        for (int i = 0; i < count; i++) {
            pool.execute(new Chain());
        }
        run.reportRate();
        run.reportThreads(0);
        stopping = true;
        ended.acquire(count);
        run.tally.check(submitted.get());
    }
}
