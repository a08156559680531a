import java.util.concurrent.ForkJoinPool;

/** The JDK's ForkJoinPool, in async mode. */
final class ForkJoin {
    public static void main(String[] arguments) throws Exception {
        Driver.serve((minThreads, maxThreads, forTries) ->
                Pool.of(new ForkJoinPool(maxThreads, ForkJoinPool.defaultForkJoinWorkerThreadFactory, null, true)));
    }
}
