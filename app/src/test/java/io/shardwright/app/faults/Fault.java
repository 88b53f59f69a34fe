package io.shardwright.app.faults;

import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.testing.Signals;
import java.util.List;
import java.util.Random;

/** What can go wrong with a {@link ProcessCluster}. Each has been mended, or is mending, when it returns. */
enum Fault {
    KILL_ROUTER,
    FREEZE_ROUTER,
    KILL_COORDINATOR,
    FREEZE_COORDINATOR,
    CRASH_NODE,
    FREEZE_NODE,
    /** A primary is killed for good, and its standby is promoted. */
    PROMOTE,
    /** The clients must go on without it. Its return restarts every node. */
    KILL_CATALOG,
    FREEZE_CATALOG;

    /** Something that a test waits for. */
    interface Wait {
        void run() throws Exception;
    }

    /**
     * Where a fault strikes.
     *
     * @param coordinator the program that runs the plan
     * @param release lets that program go on, if it is held at a step
     */
    record Aim(int coordinator, Node node, AutoCloseable release) {}

    /** @param progress returns once every client has got further */
    void inject(ProcessCluster cluster, Aim aim, Random random, Wait progress) throws Exception {
        int bystander = aim.coordinator == 1 ? 0 : 1;
        switch (this) {
            case KILL_ROUTER -> kill(cluster, bystander, aim, () -> {});
            case KILL_COORDINATOR -> kill(cluster, aim.coordinator, aim, () -> {});
            case KILL_CATALOG -> kill(cluster, ProcessCluster.CATALOG, aim, progress);
            case FREEZE_ROUTER -> freeze(List.of(cluster.process(bystander)), aim, random);
            case FREEZE_COORDINATOR -> freeze(List.of(cluster.process(aim.coordinator)), aim, random);
            case FREEZE_CATALOG -> freeze(List.of(cluster.process(ProcessCluster.CATALOG)), aim, random);
            case FREEZE_NODE -> freeze(cluster.halt(aim.node), aim, random);
            case CRASH_NODE -> {
                // PostgreSQL answers the death of any of its processes by ending all, and recovering from its log.
                cluster.postmaster(aim.node).children().forEach(ProcessHandle::destroyForcibly);
                aim.release.close();
            }
            case PROMOTE -> {
                cluster.halt(aim.node).forEach(ProcessHandle::destroyForcibly);
                aim.release.close();
                cluster.succeeds("node promote " + aim.node.name());
            }
        }
    }

    private static void kill(ProcessCluster cluster, int program, Aim aim, Wait meanwhile) throws Exception {
        cluster.kill(program);
        try {
            aim.release.close();
            meanwhile.run();
        } finally {
            cluster.start(program);
        }
    }

    /** Some freezes outlast the 5 seconds after which a process loses its locks, and some the 10 for its place. */
    private static void freeze(List<ProcessHandle> processes, Aim aim, Random random) throws Exception {
        int kind = random.nextInt(6);
        try {
            Signals.send("STOP", processes);
            aim.release.close();
            Thread.sleep(kind == 0 ? 13_000 : kind == 1 ? 6_000 : random.nextInt(100, 1_000));
        } finally {
            Signals.send("CONT", processes);
        }
    }
}
