package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.load.HomeTables;
import io.shardwright.cluster.load.StoredJson;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.rebalance.Plan.State;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Json;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The rows of {@code shardwright.plan}. A state changes only by compare-and-set, so no order of an operator is lost. */
public record PlanTable(NodeSession home) {
    private static final int PLANS_KEPT = 100;
    private static final double ASSUMED_ROWS_A_SECOND = 20_000;
    private static final long ROWS_TO_JUDGE_SPEED = 100_000;
    private static final String UNFINISHED = "(state IN ('approved', 'paused') OR engaged)";

    long insert(ProposedPlan proposal, long rate) {
        String forecast = Json.write(proposal.forecast());
        String target = PlanTargetFormat.write(proposal.target());
        AtomicLong id = new AtomicLong();
        HomeTables.exclusively(home, () -> {
            id.set(home.number("""
                    INSERT INTO shardwright.plan (id, format, purpose, state, rate, forecast, course)
                    SELECT coalesce(max(id), 0) + 1, ?, ?, 'proposed', ?, ?, ? FROM shardwright.plan
                    RETURNING id""", StoredJson.FORMAT, proposal.purpose(), rate, forecast, target));
            home.execute("DELETE FROM shardwright.plan WHERE id <= ? AND NOT " + UNFINISHED, id.get() - PLANS_KEPT);
        });
        return id.get();
    }

    List<Plan> all() {
        return select("true");
    }

    Plan get(long id) {
        return select("id = " + id).stream()
                .findFirst()
                .orElseThrow(() -> ShardwrightException.badInput(
                        "There is no plan " + id + ".", "See them all with: shardwright plan list"));
    }

    Optional<Plan> newest() {
        return select("id = (SELECT max(id) FROM shardwright.plan)").stream().findFirst();
    }

    /** The plan that has been approved and has not come to its end. There is one at most. */
    Optional<Plan> unfinished() {
        return select(UNFINISHED).stream().findFirst();
    }

    PlanTarget target(long id) {
        return home.row(
                "SELECT format, course FROM shardwright.plan WHERE id = ?",
                row -> PlanTargetFormat.read("Plan " + id, row.getInt(1), row.getString(2)),
                id);
    }

    /** @return whether the plan was in one of those states */
    boolean change(long id, State to, @Nullable String note, State... from) {
        return !home.texts(
                        "UPDATE shardwright.plan SET state = ?, note = ? WHERE id = ? AND state = ANY (?) RETURNING id",
                        to.label(),
                        note,
                        id,
                        Arrays.stream(from).map(State::label).toArray(String[]::new))
                .isEmpty();
    }

    void setTerms(long id, long rate, boolean automatic) {
        home.execute("UPDATE shardwright.plan SET rate = ?, automatic = ? WHERE id = ?", rate, automatic, id);
    }

    public boolean isAutomatic(long id) {
        return home.test("SELECT automatic FROM shardwright.plan WHERE id = ?", id);
    }

    void setEngaged(long id, boolean engaged) {
        home.execute("UPDATE shardwright.plan SET engaged = ? WHERE id = ?", engaged, id);
    }

    void setStarted(long id) {
        home.execute("UPDATE shardwright.plan SET started = true, note = NULL WHERE id = ? AND state = 'approved'", id);
    }

    /** Says why an approved plan is not running. */
    public void setWaiting(long id, String reason) {
        home.execute(
                "UPDATE shardwright.plan SET note = ? WHERE id = ? AND state = 'approved' AND note IS DISTINCT FROM ?",
                reason,
                id,
                reason);
    }

    /** Adds to the plan's progress. It does not wait for the disk, as a count that is lost does no harm. */
    void addProgress(long id, long rows, Duration busy) {
        home.execute("""
                UPDATE shardwright.plan SET rows_moved = rows_moved + ?, busy_millis = busy_millis + ?
                WHERE id = ? AND set_config('synchronous_commit', 'off', true) = 'off'""", rows, busy.toMillis(), id);
    }

    /** The plan's rate, if it is still approved. */
    Optional<Long> allowedRate(long id) {
        return home.find(
                "SELECT rate FROM shardwright.plan WHERE id = ? AND state = 'approved'", row -> row.getLong(1), id);
    }

    /** The speed of the last plan that moved enough to tell. */
    double rowsASecond() {
        return home.find("""
                        SELECT 1000.0 * rows_moved / busy_millis FROM shardwright.plan
                        WHERE rows_moved >= ? AND busy_millis > 0 ORDER BY id DESC LIMIT 1""", row -> row.getDouble(1), ROWS_TO_JUDGE_SPEED).orElse(ASSUMED_ROWS_A_SECOND);
    }

    private List<Plan> select(String condition) {
        return home.query("""
                SELECT id, format, purpose, created, state, started, engaged, automatic, rate, rows_moved, note, forecast
                FROM shardwright.plan WHERE %s ORDER BY id""".formatted(condition), PlanTable::read);
    }

    private static Plan read(ResultSet row) throws SQLException {
        long id = row.getLong("id");
        Forecast forecast =
                StoredJson.read("Plan " + id, row.getInt("format"), row.getString("forecast"), Forecast.class);
        return new Plan(
                id,
                row.getString("purpose"),
                row.getObject("created", OffsetDateTime.class).toInstant(),
                State.valueOf(row.getString("state").toUpperCase(Locale.ROOT)),
                row.getBoolean("started"),
                row.getBoolean("engaged"),
                row.getBoolean("automatic"),
                row.getLong("rate"),
                row.getLong("rows_moved"),
                Optional.ofNullable(row.getString("note")),
                forecast);
    }
}
