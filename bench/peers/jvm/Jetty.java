import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** Jetty's QueuedThreadPool. */
final class Jetty {
    public static void main(String[] arguments) throws Exception {
        Driver.serve((minThreads, maxThreads, forTries) -> {
            // Only reserved threads take tries, and Jetty wants others beside them.
            int reserved = forTries ? maxThreads : 0;
            QueuedThreadPool pool = new QueuedThreadPool(maxThreads + reserved, minThreads + reserved);
            pool.setReservedThreads(reserved);
            pool.start();
            return new Pool(pool, pool::tryExecute, pool::stop);
        });
    }
}
