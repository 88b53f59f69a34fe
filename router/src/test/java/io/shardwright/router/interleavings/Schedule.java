package io.shardwright.router.interleavings;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.shardwright.cluster.testing.Dice;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Makes a random order of clients' statements by running them on one PostgreSQL, and notes each answer and each wait.
 *
 * <p>It keeps to orders in which PostgreSQL has only one right answer. One client waits at a time, so there is no
 * deadlock and no choice of whom to wake. A statement that locks rows in an open order runs only at READ COMMITTED, waits
 * only if a single transaction can be in its way, and while it waits nobody takes a lock. A statement that would
 * break these rules is cancelled, and its client rolls back instead.
 */
final class Schedule {
    /**
     * A client sends a statement.
     *
     * @param answer null if the statement waits
     * @param woken the answer that the waiting statement gets because of this one
     */
    record Turn(
            int client,
            Sql sql,
            @Nullable Answer answer,
            @Nullable Answer woken) {}

    private static final Sql ROLLBACK = Sql.of("ROLLBACK");

    /** What a client's next statement depends on. */
    private static final class Session {
        final Client client;
        boolean inTransaction;
        boolean repeatable;
        boolean hasSavepoint;
        boolean failed;

        Session(Client client) {
            this.client = client;
        }

        void update(Sql sql, Answer answer) {
            String text = sql.text();
            if (text.startsWith("BEGIN")) {
                inTransaction = true;
                repeatable = text.equals(Race.REPEATABLE_READ);
            } else if (text.equals("COMMIT") || sql.equals(ROLLBACK) || sql.equals(Client.RECONNECT)) {
                inTransaction = false;
                repeatable = false;
            }
            hasSavepoint = inTransaction && (hasSavepoint || text.startsWith("SAVEPOINT"));
            failed = inTransaction && answer.failed();
        }
    }

    private record Waiter(Session session, Step step, Future<Answer> answer) {}

    private final Testbed testbed;
    private final Dice dice;
    private final Topic topic;
    private final List<Integer> shops;
    private final List<Session> sessions;
    private final List<Turn> turns = new ArrayList<>();
    private @Nullable Waiter waiter;

    /** @param clients of the plain server */
    Schedule(Testbed testbed, Dice dice, Topic topic, List<Client> clients) {
        this.testbed = testbed;
        this.dice = dice;
        this.topic = topic;
        this.shops = dice.draw(3, Testbed.SHOPS);
        this.sessions = clients.stream().map(Session::new).toList();
    }

    List<Turn> make() throws Exception {
        for (int left = dice.between(10, 20); left > 0; left--) {
            Session session = dice.pick(sessions.stream().filter(this::isFree).toList());
            take(session, next(session));
        }
        for (List<Session> open = openAndFree(); !open.isEmpty(); open = openAndFree()) {
            Session session = dice.pick(open);
            take(session, end(session));
        }
        return turns;
    }

    private boolean isFree(Session session) {
        return waiter == null || waiter.session != session;
    }

    private List<Session> openAndFree() {
        return sessions.stream()
                .filter(session -> session.inTransaction && isFree(session))
                .toList();
    }

    private Step next(Session session) {
        if (session.hasSavepoint && dice.chance(session.failed ? 70 : 25)) {
            return Step.free("ROLLBACK TO part");
        } else if (session.failed || (session.inTransaction && dice.chance(waiter == null ? 12 : 35))) {
            return end(session);
        } else if (session.inTransaction && !session.hasSavepoint && dice.chance(6)) {
            return Step.free("SAVEPOINT part");
        } else if (!session.inTransaction && dice.chance(55)) {
            return Step.free(dice.chance(70) ? Race.READ_COMMITTED : Race.REPEATABLE_READ);
        }
        while (true) {
            List<Integer> two = dice.draw(2, shops);
            Step step = topic.step(dice, two.get(0), two.get(1));
            boolean mayLock = waiter == null || waiter.step.locks() != Step.Locks.UNORDERED;
            if (step.locks() == Step.Locks.NONE
                    || (mayLock && !(step.locks() == Step.Locks.UNORDERED && session.repeatable))) {
                return step;
            }
        }
    }

    private Step end(Session session) {
        return Step.free(session.failed || dice.chance(20) ? "ROLLBACK" : "COMMIT");
    }

    private void take(Session session, Step step) throws Exception {
        Future<Answer> sent = testbed.threads().submit(() -> session.client.send(step.sql()));
        Answer answer = settle(session, sent);
        if (answer != null) {
            session.update(step.sql(), answer);
            turns.add(new Turn(session.client.number(), step.sql(), answer, wake()));
        } else if (waiter == null
                && (step.locks() == Step.Locks.ORDERED
                        || openAndFree().stream()
                                        .filter(other -> other != session)
                                        .count()
                                == 1)) {
            waiter = new Waiter(session, step, sent);
            turns.add(new Turn(session.client.number(), step.sql(), null, null));
        } else {
            testbed.cancelOnPlain(session.client);
            Run.await(sent, "a cancelled statement");
            if (session.inTransaction) {
                take(session, Step.free(ROLLBACK.text()));
            }
        }
    }

    private @Nullable Answer wake() throws Exception {
        Answer answer = waiter == null ? null : settle(waiter.session, waiter.answer);
        if (answer != null) {
            waiter.session.update(waiter.step.sql(), answer);
            waiter = null;
        }
        return answer;
    }

    /** The answer, or null once the statement waits for a lock. */
    private @Nullable Answer settle(Session session, Future<Answer> sent) throws Exception {
        for (int pause = 1; ; pause++) {
            try {
                return sent.get(pause, MILLISECONDS);
            } catch (TimeoutException e) {
                if (testbed.waitsOnPlain(session.client)) {
                    return null;
                }
            }
        }
    }
}
