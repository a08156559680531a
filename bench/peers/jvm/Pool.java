import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** One of the JVM's executors: the ways to submit to it, to try it, if it has one, and to stop it. */
record Pool(Executor executor, Predicate<Runnable> tryExecute, AutoCloseable stop) {
    interface Adapter {
        Pool start(int minThreads, int maxThreads, boolean forTries) throws Exception;
    }

    static Pool of(ExecutorService service) {
        return new Pool(service, null, () -> {
            service.shutdown();
            service.awaitTermination(1, TimeUnit.MINUTES);
        });
    }
}
