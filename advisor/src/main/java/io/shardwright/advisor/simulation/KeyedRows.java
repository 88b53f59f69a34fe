package io.shardwright.advisor.simulation;

import io.shardwright.advisor.profile.RankedColumn;
import io.shardwright.advisor.profile.RowSample;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Token;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Boundaries;
import io.shardwright.core.placement.Placement;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** A table's sample under one key: each row's token, in arrival order and in token order. */
public final class KeyedRows {
    /** The latest rows, this part of all, stand for the inserts to come. */
    private static final int RECENT_PART = 10;

    /** Rows in a row with the same value, from which on they look sorted or bulk-loaded. */
    private static final int LONG_RUN = 20;

    private final TableProfile table;
    private final ShardKey key;

    private final int size;
    private final RankedColumn[] columns;
    private final int[] inTokenOrder;
    private final boolean firstFieldInRuns;

    KeyedRows(TableProfile table, ShardKey key, Target target) {
        this.table = table;
        this.key = key;
        Tokenizer tokenizer = target.tokenizer(key);
        RowSample sample = table.sample();
        this.size = sample.size();
        this.columns = new RankedColumn[key.fields().size()];
        int[] order = IntStream.range(0, size).toArray();
        for (int position = columns.length - 1; position >= 0; position--) {
            int index = position;
            columns[position] = key.fields().get(position).hashed()
                    ? RankedColumn.of(sample.column(field(position)), value -> tokenizer.tokenValue(index, value))
                    : sample.ranked(field(position));
            order = columns[position].sort(order);
        }
        this.inTokenOrder = order;
        this.firstFieldInRuns = arrivesInRuns();
    }

    private boolean arrivesInRuns() {
        int runs = 1;
        for (int row = 1; row < size; row++) {
            runs += columns[0].rank(row) == columns[0].rank(row - 1) ? 0 : 1;
        }
        int values = columns[0].distinctValues();
        return values > 1 && runs <= 2 * values && size >= 2 * runs && table.rows() >= (long) LONG_RUN * runs;
    }

    TableProfile table() {
        return table;
    }

    ShardKey key() {
        return key;
    }

    Field field(int position) {
        return table.field(key.fields().get(position).name());
    }

    public int size() {
        return size;
    }

    /** The token of the row that arrived in this place. */
    Token token(int row) {
        KeyValue[] values = new KeyValue[columns.length];
        Arrays.setAll(values, position -> columns[position].value(row));
        return Token.of(values);
    }

    boolean haveSameToken(int row, int other) {
        for (RankedColumn column : columns) {
            if (column.rank(row) != column.rank(other)) {
                return false;
            }
        }
        return true;
    }

    /** The row that has this place in token order. */
    int rowAt(int rank) {
        return inTokenOrder[rank];
    }

    /**
     * Whether the rows lie sorted by the key's first field, as after a bulk load or a CLUSTER. Their order then says
     * nothing of how new rows will spread over its values. A lone ranged field is never excused: it cannot be told from a
     * counter.
     */
    public boolean isLoadedInKeyOrder() {
        return firstFieldInRuns
                && !field(0).type().isTime()
                && (key.startsHashed() || key.fields().size() > 1);
    }

    /** The first of the rows that stand for the inserts to come. All rows of one day arrive with one key. */
    int firstRecentRow() {
        int first = size - Math.max(1, size / RECENT_PART);
        if (firstFieldInRuns && field(0).type().isTime()) {
            while (columns[0].rank(first) != columns[0].rank(size - 1)) {
                first++;
            }
        }
        return first;
    }

    /** Pearson's correlation of token order with arrival order, ties in arrival order, as MongoDB computes it. */
    public double monotonicity() {
        if (key.startsHashed() || size < 2) {
            return 0;
        }
        double squares = 0;
        for (int rank = 0; rank < size; rank++) {
            squares += Math.pow(rank - inTokenOrder[rank], 2);
        }
        double count = size;
        return 1 - 6 * squares / (count * (count * count - 1));
    }

    /** How many different tokens the sample has. */
    public int distinctTokens() {
        return (int) IntStream.range(0, size)
                .filter(rank -> rank == 0 || !haveSameToken(inTokenOrder[rank], inTokenOrder[rank - 1]))
                .count();
    }

    /** The map that a placement draws when only the rows before {@code end} have arrived. */
    ShardMap map(Role.Group group, List<String> nodes, int end) {
        Placement placement = new Placement(group.placement(), group.size());
        if (placement.kind() != Placement.Kind.RANGE || !group.splitAt().isEmpty()) {
            return placement.draw(nodes, group.splitAt());
        }
        int shards = placement.shardCount(nodes.size());
        int[] earlier = new int[end + 1];
        int filled = 0;
        for (int row : inTokenOrder) {
            earlier[filled] = row;
            filled += row < end ? 1 : 0;
        }
        // Thinning the sorted rows to one for each shard leaves their quantiles where they are.
        int count = Math.min(shards, end);
        List<Token> thinned = IntStream.range(0, count)
                .mapToObj(index -> token(earlier[(int) ((long) index * end / count)]))
                .toList();
        return placement.draw(nodes, Boundaries.quantiles(thinned, Math.max(1, count)));
    }
}
