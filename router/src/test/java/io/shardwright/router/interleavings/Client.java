package io.shardwright.router.interleavings;

import io.shardwright.cluster.testing.Dice;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.Consumer;
import org.postgresql.PGConnection;

/** One session of a run. It notes in the run's log what it sends and gets. */
final class Client {
    /** A statement that failed. */
    static final class Failure extends RuntimeException {
        private final transient Answer answer;

        private Failure(Sql sql, Answer answer) {
            super(sql + " gave " + answer);
            this.answer = answer;
        }

        Answer answer() {
            return answer;
        }
    }

    /** Stands for a client's logging out, and another's logging in. */
    static final Sql RECONNECT = Sql.of("\\connect");

    private final int number;
    private final Door door;
    private final Dice dice;
    private final Consumer<String> log;
    private volatile Connection connection;

    Client(int number, Door door, Dice dice, Consumer<String> log) {
        this.number = number;
        this.door = door;
        this.dice = dice;
        this.log = log;
        this.connection = door.borrow();
    }

    /** From 0. */
    int number() {
        return number;
    }

    Dice dice() {
        return dice;
    }

    Answer send(Sql sql) {
        log.accept(sql.toString());
        if (sql.equals(RECONNECT)) {
            abort();
            connection = door.logIn();
            return Answer.to(Sql.of("SELECT 1"), connection);
        }
        Answer answer = Answer.to(sql, connection);
        log.accept("  -> " + answer);
        return answer;
    }

    /** @throws Failure if the statement fails */
    Answer run(String text, Object... parameters) {
        Sql sql = Sql.of(text, parameters);
        Answer answer = send(sql);
        if (answer.failed()) {
            throw new Failure(sql, answer);
        }
        return answer;
    }

    void note(String event) {
        log.accept("  -- " + event);
    }

    PGConnection driver() {
        return (PGConnection) connection;
    }

    /** Keeps the connection for another run. It must be outside a transaction, with the settings of its login. */
    void release() {
        door.giveBack(connection);
    }

    /** Drops the connection, even while a statement waits on it. */
    void abort() {
        try {
            connection.abort(Runnable::run);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
