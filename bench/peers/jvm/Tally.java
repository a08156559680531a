import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLongArray;

/** Counts finished jobs, each thread on a line of its own. Run as a job, it is the empty one. */
final class Tally implements Runnable {
    /** The one element in use of an array from {@link #newLine()}. */
    static final int MIDDLE = 16;

    private static final long PATIENCE = 3 * Run.SECOND;

    private final List<AtomicLongArray> counters = new CopyOnWriteArrayList<>();
    private final ThreadLocal<AtomicLongArray> ownCounter = ThreadLocal.withInitial(() -> {
        AtomicLongArray counter = newLine();
        counters.add(counter);
        return counter;
    });

    /** A number that shares its cache line with nothing. */
    static AtomicLongArray newLine() {
        return new AtomicLongArray(2 * MIDDLE);
    }

    @Override
    public void run() {
        AtomicLongArray counter = ownCounter.get();
        counter.setRelease(MIDDLE, counter.getPlain(MIDDLE) + 1);
    }

    long total() {
        long total = 0;
        for (AtomicLongArray counter : counters) {
            total += counter.getAcquire(MIDDLE);
        }
        return total;
    }

    void await(long total) {
        long last = 0;
        long movedAt = System.nanoTime();
        for (long seen; (seen = total()) != total; last = seen) {
            if (seen != last) {
                movedAt = System.nanoTime();
            }
            if (seen > total || System.nanoTime() - movedAt > PATIENCE) {
                throw new IllegalStateException("wrong job count: " + total + " submitted, " + seen + " run");
            }
            Thread.yield();
        }
    }

    void check(long total) {
        await(total);
        Run.sleepFor(Run.MILLISECOND);
        await(total);
    }
}
