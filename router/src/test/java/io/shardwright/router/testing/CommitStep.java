package io.shardwright.router.testing;

import static io.shardwright.cluster.testing.Jdbc.execute;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Waiting;
import java.sql.Connection;
import java.util.concurrent.Future;

/**
 * The points at which the commit of a transaction on all three nodes can be held from outside, by locks in the nodes or
 * by a synchronous standby that does not exist. The home node decides.
 */
public enum CommitStep {
    CHECKING_CONSTRAINTS,
    /** The others have prepared. */
    RECORDING_THE_DECISION,
    /** One has prepared, and the last waits at the barrier. */
    ENTERING_THE_BARRIER,
    PREPARING,
    COMMITTING_THE_DECIDER,
    /** One has finished, and the last has not. */
    COMMITTING_THE_OTHERS;

    /** A commit that stands at a step until it is released. */
    public record Held(Future<String> commit, AutoCloseable release) {}

    /** Whether the transaction is committed by now, whatever happens to its router. */
    public boolean isDecided() {
        return this == COMMITTING_THE_DECIDER || this == COMMITTING_THE_OTHERS;
    }

    /** Commits the client's open transaction as far as this step. */
    public Held reach(Bank bank, Connection client) throws Exception {
        return switch (this) {
            case CHECKING_CONSTRAINTS -> {
                String ticket = bank.ticket(2, (int) System.nanoTime());
                Connection rival = bank.hold(2, ticket);
                Jdbc.run(client, ticket);
                yield behind(rival, 2, bank, client);
            }
            case RECORDING_THE_DECISION -> {
                Held held = behind(bank.hold(0, "LOCK shardwright.decision IN SHARE MODE"), 0, bank, client);
                bank.awaitPrepared(1);
                bank.awaitPrepared(2);
                yield held;
            }
            case ENTERING_THE_BARRIER -> {
                Held held = behind(bank.hold(2, Bank.SHUT_BARRIER), 2, bank, client);
                bank.awaitPrepared(1);
                yield held;
            }
            case PREPARING -> behindStandby(2, "PREPARE TRANSACTION", bank, client);
            case COMMITTING_THE_DECIDER -> behindStandby(0, "COMMIT", bank, client);
            case COMMITTING_THE_OTHERS -> {
                Held decider = COMMITTING_THE_DECIDER.reach(bank, client);
                requireStandby(bank, 2, true);
                decider.release.close();
                awaitStandbyWait(bank, 2, "COMMIT PREPARED");
                yield new Held(decider.commit, () -> requireStandby(bank, 2, false));
            }
        };
    }

    private static Held behind(Connection holder, int node, Bank bank, Connection client) throws Exception {
        Future<String> commit = Bank.start(client, "COMMIT");
        bank.awaitBlocked(node);
        return new Held(commit, holder);
    }

    private static Held behindStandby(int node, String command, Bank bank, Connection client) throws Exception {
        requireStandby(bank, node, true);
        Future<String> commit = Bank.start(client, "COMMIT");
        awaitStandbyWait(bank, node, command);
        return new Held(commit, () -> requireStandby(bank, node, false));
    }

    private static void awaitStandbyWait(Bank bank, int node, String command) throws Exception {
        bank.awaitBackend(node, "wait_event = 'SyncRep' AND query LIKE '%" + command + "%'");
    }

    private static void requireStandby(Bank bank, int node, boolean required) throws Exception {
        execute(bank.direct(node), "ALTER SYSTEM SET synchronous_standby_names = '" + (required ? "absent" : "") + "'");
        execute(bank.direct(node), "SELECT pg_reload_conf()");
        if (required) {
            // The setting holds only once the checkpointer has read it, which shows in a commit that waits.
            Waiting.await("a commit that waits for the standby", () -> commitWaits(bank, node));
        }
    }

    private static boolean commitWaits(Bank bank, int node) throws Exception {
        try (Connection probe = bank.direct(node).connect();
                Connection watcher = bank.direct(node).connect()) {
            Future<String> commit = Bank.start(probe, "SELECT lo_unlink(lo_create(0))");
            boolean waits = false;
            while (!commit.isDone()) {
                waits |= !Jdbc.column(
                                watcher,
                                "SELECT pg_cancel_backend(pid) FROM pg_stat_activity"
                                        + " WHERE wait_event = 'SyncRep' AND query LIKE 'SELECT lo_unlink%'")
                        .isEmpty();
            }
            return waits;
        }
    }
}
