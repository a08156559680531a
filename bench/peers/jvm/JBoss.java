import org.jboss.threads.EnhancedQueueExecutor;

/** JBoss's EnhancedQueueExecutor. */
final class JBoss {
    public static void main(String[] arguments) throws Exception {
        Driver.serve((minThreads, maxThreads, forTries) -> {
            EnhancedQueueExecutor pool = new EnhancedQueueExecutor.Builder()
                    .setMaximumPoolSize(maxThreads)
                    .setCorePoolSize(minThreads)
                    .setRegisterMBean(false)
                    .build();
            pool.prestartAllCoreThreads();
            return Pool.of(pool);
        });
    }
}
