package io.shardwright.router.interleavings;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.shardwright.cluster.testing.Dice;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** One seed's clients, its move if it has one, and the log of what they did. */
final class Run {
    static final int PATIENCE_SECONDS = 45;

    private final Testbed testbed;
    private final Dice dice;
    private final Optional<Mover> mover;
    private final Dice moveDice;
    private final long began = System.nanoTime();
    private final Queue<String> log = new ConcurrentLinkedQueue<>();
    private final List<Client> borrowed = new ArrayList<>();
    private final List<Client> clients = new ArrayList<>();
    private volatile Optional<String> serializationFailure = Optional.empty();
    private Future<?> move = CompletableFuture.completedFuture(null);

    Run(Testbed testbed, Dice dice, Optional<Mover> mover) {
        this.testbed = testbed;
        this.dice = dice;
        this.mover = mover;
        this.moveDice = dice.split();
        for (int number = 0, count = dice.between(2, 4); number < count; number++) {
            Door door = dice.pick(testbed.routers());
            String name = String.valueOf((char) ('A' + number));
            note(name + " uses " + door);
            clients.add(connect(number, door, dice.split(), line -> note(name + ": " + line)));
        }
    }

    Testbed testbed() {
        return testbed;
    }

    Dice dice() {
        return dice;
    }

    /** Two to four, through the routers. */
    List<Client> clients() {
        return clients;
    }

    boolean hasMove() {
        return mover.isPresent();
    }

    /** A client of the plain server, whose statements are not logged. */
    Client connectToPlain(int number) {
        return connect(number, testbed.plain(), dice, line -> {});
    }

    private Client connect(int number, Door door, Dice its, Consumer<String> lines) {
        Client client = new Client(number, door, its, lines);
        borrowed.add(client);
        return client;
    }

    void note(String line) {
        log.add("%8.1f ms  ".formatted((System.nanoTime() - began) / 1e6) + line);
    }

    List<String> log() {
        return List.copyOf(log);
    }

    /** Keeps a 40001 that one server would not have given, and that no change of a shard key explains. */
    void noteSerializationFailure(String failure) {
        serializationFailure = Optional.of(failure);
    }

    Optional<String> serializationFailure() {
        return serializationFailure;
    }

    /** Is called by the workload just before its clients begin. It returns when the first rows are about to move. */
    void startMove() throws InterruptedException {
        if (mover.isEmpty()) {
            return;
        }
        ShardMap target = mover.get().choose(moveDice);
        CompletableFuture<Void> ready = new CompletableFuture<>();
        move = testbed.threads().submit(() -> {
            try {
                mover.get().moveTo(target, () -> ready.complete(null));
                note("the move has ended");
            } finally {
                ready.complete(null);
            }
        });
        await(ready, "the preparation of the move");
        note("shards begin to move, to "
                + target.shards().stream().map(Shard::node).toList());
    }

    /** @throws Invariant.Violation if the workload finds one */
    void perform(Workload workload) throws Exception {
        Client auditor = connect(0, testbed.routers().get(0), dice, line -> note("*: " + line));
        try {
            auditor.run(workload.setUp());
            try {
                workload.play();
            } finally {
                testbed.delay(Delays.NONE);
            }
            await(move, "the move");
            workload.audit(auditor);
        } catch (Client.Failure e) {
            abort();
            throw Invariant.NO_NEW_ERROR.broken(e.getMessage());
        } catch (Invariant.Violation e) {
            abort();
            throw e;
        }
        borrowed.forEach(Client::release);
    }

    private void abort() throws Exception {
        note("the run has failed, and every client hangs up");
        borrowed.forEach(Client::abort);
        await(move, "the move");
        testbed.awaitIdle();
        testbed.clear();
    }

    static <T> T await(Future<T> work, String what) throws InterruptedException {
        try {
            return work.get(PATIENCE_SECONDS, SECONDS);
        } catch (TimeoutException e) {
            throw Invariant.PROGRESS.broken(what + " has not ended");
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Invariant.Violation violation
                    ? violation
                    : Invariant.NO_NEW_ERROR.broken(what + " failed: " + e.getCause());
        }
    }
}
