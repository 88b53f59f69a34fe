package io.shardwright.router.forward;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Utf8;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.TableUse;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.QueryBody;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs of one statement that a client has sent without waiting for their answers. Each node gets its share of the writes in
 * one request, all nodes at once, and the client is answered in its own order, up to the first error.
 *
 * <p>Only writes that one node runs alone, with no effect on another, are held back, so their order across nodes does
 * not show in the rows. Those that ran after an error are undone with the rest of the transaction.
 *
 * <p>It could show in locks: clients that lock rows in a fixed order expect no deadlock. So writes that may wait for rows
 * run together only on trial, in a savepoint and under a short timeout. If one is slow, all are undone and run in turn.
 */
public final class Batch {
    /** No more is sent before a reply is read than the sockets surely buffer. */
    private static final int LARGEST_REQUEST = 64 * 1024;

    private static final int MESSAGE_BYTES = 24;
    private static final int FEWEST_ON_TRIAL = 6;
    private static final Set<Effect> OTHER_EFFECTS = EnumSet.complementOf(EnumSet.of(
            Effect.WRITES, Effect.CHECKS_FOREIGN_KEYS, Effect.LOCKS_ROWS, Effect.READS_NOW, Effect.USES_SEQUENCES));

    private static final String SAVEPOINT = "SAVEPOINT shardwright_batch";

    /** A trigger's {@code WHEN OTHERS} would catch a {@code lock_timeout}, but does not catch this. */
    private static final String START_TRIAL = """
            SELECT pg_catalog.set_config('shardwright.timeout', pg_catalog.current_setting('statement_timeout'), true),
              pg_catalog.set_config('statement_timeout', '100ms', true)""";

    private static final String END_TRIAL = """
            SELECT pg_catalog.set_config('statement_timeout', pg_catalog.current_setting('shardwright.timeout'), true)""";

    private final Connections connections;
    private final Request first;
    private final Runnable afterWrites;
    private final List<Place> places = new ArrayList<>();
    private List<Place> held = new ArrayList<>();
    private long bytes;

    /**
     * Begins a batch.
     *
     * @param first is still to be {@linkplain #add added}
     * @param afterWrites checks the ids and references that held writes have given; its failure counts as that of the first of them
     */
    public Batch(Connections connections, Request first, Runnable afterWrites) {
        this.afterWrites = afterWrites;
        this.connections = connections;
        this.first = first;
    }

    public Request first() {
        return first;
    }

    public boolean isOf(String text) {
        return first.sql().text().equals(text);
    }

    /** Adds a run that is bound and asks for all its rows, unless it is of another statement or the batch is full. */
    public boolean add(Request request, Answer answer, Consumer<Outcome> done) {
        String text = request.sql().text();
        boolean prepared =
                !places.isEmpty() && requireNonNull(request.binding()).reusable();
        long size = MESSAGE_BYTES + (prepared ? 0L : Utf8.encodedLength(text));
        for (Value value : request.values()) {
            size += MESSAGE_BYTES + value.length();
        }
        if (!isOf(text) || (!places.isEmpty() && bytes + size > LARGEST_REQUEST)) {
            return false;
        }
        bytes += size;
        places.add(new Place(request, answer, done));
        return true;
    }

    /** Has something said to the client after the answer to the latest run, unless the batch is full. */
    public boolean then(Runnable reply) {
        bytes += MESSAGE_BYTES;
        return bytes <= LARGEST_REQUEST && places.get(places.size() - 1).replies.add(reply);
    }

    /**
     * Runs and answers them all, or throws the first failure.
     *
     * @param dispatch routes and runs one, and must pass its answer through {@link Place#answerFor}
     */
    public void run(BiFunction<Request, Answer, Outcome> dispatch) {
        for (Place place : places) {
            Outcome outcome;
            try {
                outcome = dispatch.apply(place.request, place);
            } catch (RuntimeException e) {
                throw firstFailure(e, this::sendHeld);
            }
            if (place.forward == null) {
                place.outcome = outcome;
                place.tell();
            }
        }
        sendHeld();
    }

    /** Runs the work that precedes a failure, and gives the failure that the client is to hear of. */
    public static RuntimeException firstFailure(RuntimeException later, Runnable earlierWork) {
        try {
            earlierWork.run();
            return later;
        } catch (SqlError earlier) {
            return earlier.is(SqlState.IN_FAILED_SQL_TRANSACTION) ? later : earlier;
        }
    }

    private void sendHeld() {
        if (held.isEmpty()) {
            return;
        }
        List<Place> writes = held;
        held = new ArrayList<>();
        List<NodeConnection> nodes = writes.stream()
                .map(write -> write.forward().connection())
                .distinct()
                .toList();
        try {
            // The values that their triggers draw from a sequence would show their order.
            boolean inTurn = writes.stream().anyMatch(write -> write.usesSequences);
            if (nodes.size() == 1 || (!inTurn && writes.stream().allMatch(write -> write.onlyAddsRows))) {
                run(writes, nodes, false);
            } else if (inTurn || writes.size() < FEWEST_ON_TRIAL || !runOnTrial(writes, nodes)) {
                writes.forEach(
                        write -> run(List.of(write), List.of(write.forward().connection()), false));
            }
            try {
                afterWrites.run();
            } catch (RuntimeException e) {
                writes.forEach(Place::forget);
                throw e;
            }
        } finally {
            writes.stream().takeWhile(write -> write.outcome != null).forEach(Place::tell);
        }
    }

    /** Says whether they ran without a long wait. If not, nothing of them is left. */
    private boolean runOnTrial(List<Place> writes, List<NodeConnection> nodes) {
        for (NodeConnection node : nodes) {
            node.prefix(SAVEPOINT);
            node.prefix(START_TRIAL);
        }
        try {
            run(writes, nodes, true);
        } catch (SqlError e) {
            if (!e.is(SqlState.QUERY_CANCELED)) {
                throw e;
            }
            connections.checkInterruption();
            writes.forEach(Place::forget);
            nodes.forEach(NodeConnection::abandon);
            try {
                NodeChannel.run(nodes, "ROLLBACK TO " + SAVEPOINT + "; RELEASE " + SAVEPOINT);
            } catch (SqlError beforeTheSavepoint) {
                throw e;
            }
            return false;
        }
        nodes.forEach(node -> node.prefix("RELEASE " + SAVEPOINT));
        return true;
    }

    private void run(List<Place> writes, List<NodeConnection> nodes, boolean onTrial) {
        connections.checkInterruption();
        writes.forEach(write -> write.forward().queue(write.request, write));
        for (NodeConnection node : nodes) {
            if (onTrial) {
                node.request(END_TRIAL);
            } else {
                node.sync();
            }
        }
        for (Place write : writes) {
            write.outcome = write.forward().relayOne(write);
        }
        nodes.forEach(NodeConnection::finish);
    }

    private Dml.@Nullable Insert insertOfValues() {
        return first.sql().statement() instanceof Dml.Insert insert
                        && insert.with() == null
                        && (insert.source() == null || insert.source().body() instanceof QueryBody.Values)
                ? insert
                : null;
    }

    /** One run's place in the batch. It keeps the run's result until its turn has come. */
    public final class Place implements Answer {
        private final Answer answer;
        private final Consumer<Outcome> done;
        private final List<Runnable> result = new ArrayList<>(0);
        private final List<Runnable> replies = new ArrayList<>();
        private Request request;
        private boolean onlyAddsRows;
        private boolean usesSequences;
        private @Nullable Forward forward;
        private @Nullable Outcome outcome;

        private Place(Request request, Answer answer, Consumer<Outcome> done) {
            this.request = request;
            this.answer = answer;
            this.done = done;
        }

        /**
         * Gives the answer to run the routed statement with. If it cannot be held, those before it are sent first.
         *
         * @param route null for a statement that has none
         */
        public Answer answerFor(@Nullable Route route) {
            if (route != null && mayBeHeld(route)) {
                return this;
            }
            sendHeld();
            return answer;
        }

        private boolean mayBeHeld(Route route) {
            if (route.node() == null
                    || !route.has(Effect.WRITES)
                    || OTHER_EFFECTS.stream().anyMatch(route::has)) {
                return false;
            }
            Dml.Insert insert = insertOfValues();
            TableUse tables = route.routing().tables();
            usesSequences = route.has(Effect.USES_SEQUENCES);
            onlyAddsRows = insert != null
                    && insert.onConflict() == null
                    && !route.has(Effect.LOCKS_ROWS)
                    && tables.writes().size() == 1;
            // Rows wait in memory, so there must be no more of them than the client has sent.
            return insert != null || request.columns() == null;
        }

        /**
         * Takes the place of sending the statement. The outcome is only for the code in between.
         *
         * @param routed the run as it is to be sent, which routing may have put in other words
         */
        Outcome hold(Forward ready, Request routed) {
            request = routed;
            forward = ready;
            held.add(this);
            return new Outcome.Done("");
        }

        private Forward forward() {
            return requireNonNull(forward);
        }

        @Override
        public boolean wantsColumns() {
            return answer.wantsColumns();
        }

        @Override
        public void columns(List<Field> columns) {
            result.add(() -> answer.columns(columns));
        }

        @Override
        public void row(Row row) {
            Row kept = row.copy();
            result.add(() -> answer.row(kept));
        }

        private void forget() {
            result.clear();
            outcome = null;
        }

        private void tell() {
            result.forEach(Runnable::run);
            done.accept(requireNonNull(outcome));
            replies.forEach(Runnable::run);
        }
    }
}
