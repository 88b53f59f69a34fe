package io.shardwright.router.execute;

import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps a statement's whole result from the client until it is known to be right. */
final class HeldAnswer implements Answer, Outcome.Suspended {
    private final Answer client;
    private final GatherBudget.Account budget;
    private final List<Row> rows = new ArrayList<>();
    private @Nullable List<Field> columns;
    private Outcome.Done end = new Outcome.Done("");
    private int given;

    HeldAnswer(Answer client, GatherBudget.Account budget) {
        this.client = client;
        this.budget = budget;
    }

    @Override
    public boolean wantsColumns() {
        return client.wantsColumns();
    }

    @Override
    public void columns(List<Field> described) {
        columns = described;
    }

    @Override
    public void row(Row row) {
        budget.spend(row.length());
        rows.add(row.copy());
    }

    /** Gives the client the first rows, or all if {@code maxRows} is 0. */
    Outcome release(Outcome.Done outcome, int maxRows) {
        end = outcome;
        if (columns != null) {
            client.columns(columns);
        }
        return resume(maxRows, client);
    }

    @Override
    public Outcome resume(int maxRows, Answer answer) {
        int count = maxRows == 0 ? rows.size() - given : Math.min(maxRows, rows.size() - given);
        rows.subList(given, given + count).forEach(answer::row);
        given += count;
        if (maxRows > 0 && count == maxRows) {
            return this;
        }
        return count == rows.size() ? end : end.withCount(count);
    }

    @Override
    public void close() {}
}
