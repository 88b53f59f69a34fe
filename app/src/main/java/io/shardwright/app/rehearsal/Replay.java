package io.shardwright.app.rehearsal;

import com.google.common.base.Stopwatch;
import io.shardwright.advisor.workload.postgres.ReplaySample;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TransactionCommand;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.Random;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.IntStream;
import org.postgresql.PGProperty;

/** Runs a script through a router, one statement at a time, and notes what becomes of each. */
record Replay(NodeLogin router, List<String> searchPath, Visits visits) {
    /** The batches share this time by weight. One that has used its part gets no further run. */
    private static final Duration TIME = Duration.ofMinutes(2);

    private static final String PATIENCE = "SET statement_timeout = '30s'";

    /** One run of one statement. */
    record Result(ReplaySample.Statement statement, Visits.Seen seen, Optional<SQLException> failure) {}

    /** What has become of a batch so far. */
    private static final class BatchState {
        final Script.Batch batch;
        final List<Result> results = new ArrayList<>();
        final Stopwatch clock = Stopwatch.createUnstarted();
        int runs;

        BatchState(Script.Batch batch) {
            this.batch = batch;
        }

        boolean hasTime() {
            return runs == 0 || (double) clock.elapsed().toMillis() < batch.share() * (double) TIME.toMillis();
        }
    }

    /**
     * The counted batches' runs are mixed on one connection, as in an application's pool: a read of reference tables goes
     * where its session last went. The others, such as DDL, come last, each on a connection of its own.
     *
     * @param results is given each result with the part of the workload's weight that it stands for
     */
    void run(Script script, ObjDoubleConsumer<Result> results, Progress progress) throws SQLException {
        List<BatchState> states = script.batches().stream().map(BatchState::new).toList();
        record Turn(BatchState state, double time) {}
        List<Turn> turns = new ArrayList<>();
        Random random = new Random(1);
        for (BatchState state : states) {
            // At even steps, which leaves less to chance than a shuffle.
            int count = state.batch.share() > 0 ? state.batch.runs().size() : 0;
            IntStream.range(0, count).forEach(run -> turns.add(new Turn(state, (run + random.nextDouble()) / count)));
        }
        progress.step("Replaying the workload");
        execute(turns.stream()
                .sorted(Comparator.comparingDouble(Turn::time))
                .map(Turn::state)
                .toList());
        for (BatchState state : states) {
            if (state.runs == 0) {
                execute(List.of(state));
            }
            state.results.forEach(
                    result -> results.accept(result, state.batch.weight() * result.statement.share() / state.runs));
        }
    }

    private void execute(List<BatchState> turns) throws SQLException {
        for (Iterator<BatchState> next = turns.iterator(); next.hasNext(); ) {
            try (Database session = connect()) {
                while (next.hasNext() && !session.connection().isClosed()) {
                    BatchState state = next.next();
                    if (state.hasTime()) {
                        state.clock.start();
                        execute(session, state.batch.runs().get(state.runs++), state.results);
                        state.clock.stop();
                    }
                }
            }
        }
    }

    private Database connect() throws SQLException {
        Properties properties = new Properties();
        PGProperty.PREFER_QUERY_MODE.set(properties, "simple");
        Database session = new Database(router.connect(properties));
        session.run(PATIENCE + "; SET search_path = " + Quoting.identifiers(searchPath));
        return session;
    }

    /** After a failure a transaction is begun again, so that its further statements are tried too. */
    private void execute(Database session, List<Script.Line> lines, List<Result> results) throws SQLException {
        Script.Line first = lines.get(0);
        boolean transaction = first.statement()
                .filter(TransactionCommand.Begin.class::isInstance)
                .isPresent();
        for (Script.Line line : lines) {
            visits.take();
            Optional<SQLException> failure = attempt(session, line.sql(), line.statement());
            results.add(new Result(line.source(), visits.take(), failure));
            if (session.connection().isClosed()) {
                return;
            } else if (failure.isPresent() && transaction) {
                session.run("ROLLBACK");
                attempt(session, first.sql(), first.statement());
            }
        }
        if (transaction) {
            // A refusal of the commit is told of the transaction's last statement.
            attempt(session, "COMMIT", Optional.empty()).ifPresent(failure -> {
                Result last = results.remove(results.size() - 1);
                results.add(new Result(last.statement, last.seen, Optional.of(failure)));
            });
        }
    }

    private static Optional<SQLException> attempt(Database session, String sql, Optional<Statement> statement) {
        try {
            if (!(statement.orElse(null) instanceof Statement.Copy copy) || !copy.client()) {
                session.run(sql);
            } else if (copy.from()) {
                session.copies().copyIn(sql, InputStream.nullInputStream());
            } else {
                session.copies().copyOut(sql, OutputStream.nullOutputStream());
            }
            return Optional.empty();
        } catch (SQLException e) {
            return Optional.of(e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
