package io.shardwright.router.interleavings;

import io.shardwright.cluster.testing.Dice;
import java.util.List;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** A workload whose clients all run at once, while messages are delayed. Invariants say what they may see. */
abstract class Race implements Workload {
    static final String READ_COMMITTED = "BEGIN";
    static final String REPEATABLE_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ";

    private static final int MOST_ROUNDS = 12;

    final Run run;

    /** For the choices that hold for the whole run. A client's own come from its own dice. */
    final Dice dice;

    private volatile boolean firstHasFinished;

    Race(Run run) {
        this.run = run;
        this.dice = run.dice();
    }

    /** All that one client does, on a thread of its own. */
    abstract void work(Client client) throws Exception;

    @Override
    public final void play() throws Exception {
        if (dice.chance(15)) {
            run.note("the nodes grant leases");
            run.testbed().allowLeases();
        }
        Delays delays = Delays.choose(dice);
        run.note("delayed: " + delays);
        run.testbed().delay(delays);
        run.startMove();
        CompletionService<Client> working =
                new ExecutorCompletionService<>(run.testbed().threads());
        for (Client client : run.clients()) {
            Future<?> unused = working.submit(() -> {
                try {
                    work(client);
                    return client;
                } finally {
                    if (client.number() == 0) {
                        firstHasFinished = true;
                    }
                }
            });
        }
        for (int left = run.clients().size(); left > 0; left--) {
            Future<Client> finished = working.poll(Run.PATIENCE_SECONDS, TimeUnit.SECONDS);
            Invariant.PROGRESS.require(finished != null, "a client has not finished");
            Run.await(finished, "a client");
        }
    }

    boolean firstHasFinished() {
        return firstHasFinished;
    }

    /** Repeats something for as long as the first client works, within a bound. */
    void besideTheFirst(Runnable round) {
        for (int done = 0; done == 0 || (done < MOST_ROUNDS && !firstHasFinished); done++) {
            round.run();
        }
    }

    /** Runs statements in a transaction, and says whether it committed. */
    boolean transaction(Client client, String begin, Runnable statements, String... possibleErrors) {
        Predicate<Answer> possible = answer -> List.of(possibleErrors).contains(answer.state())
                || (begin.equals(REPEATABLE_READ) && answer.isSerializationFailure());
        return attempt(client, possible, () -> {
            client.run(begin);
            statements.run();
            client.run("COMMIT");
        });
    }

    /** Runs statements in autocommit, and says whether all succeeded. */
    boolean attempt(Client client, Runnable statements, String... possibleErrors) {
        return attempt(client, answer -> List.of(possibleErrors).contains(answer.state()), statements);
    }

    /** Runs one statement, by itself or in a transaction at either level. */
    boolean anyhow(Client client, Runnable statement, String... possibleErrors) {
        return client.dice().chance(60)
                ? attempt(client, statement, possibleErrors)
                : transaction(client, client.dice().pick(READ_COMMITTED, REPEATABLE_READ), statement, possibleErrors);
    }

    private boolean attempt(Client client, Predicate<Answer> possible, Runnable statements) {
        try {
            statements.run();
            return true;
        } catch (Client.Failure e) {
            if (!possible.test(e.answer())) {
                Invariant.NO_NEW_DEADLOCK.require(!e.answer().state().equals("40P01"), e.getMessage());
                Invariant.NO_NEW_ERROR.require(e.answer().isSerializationFailure(), e.getMessage());
                run.noteSerializationFailure(e.getMessage());
            }
            client.run("ROLLBACK");
            return false;
        }
    }
}
