package io.shardwright.advisor.profile;

import io.shardwright.core.key.KeyValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** A column of a sample as its distinct values in order and each row's place among them, so rows compare as integers. */
public final class RankedColumn {
    private final List<KeyValue> values;
    private final int[] ranks;

    /** For each rank, and one past the last, the number of rows below it. */
    private final int[] rowsBelow;

    /** Ranks rows whose values are given as positions in {@code dictionary}, which may repeat itself. */
    private RankedColumn(List<KeyValue> dictionary, int[] codes) {
        Integer[] order = new Integer[dictionary.size()];
        Arrays.setAll(order, code -> code);
        Arrays.sort(order, Comparator.comparing(dictionary::get));
        this.values = new ArrayList<>();
        int[] rankOfCode = new int[order.length];
        for (int code : order) {
            if (values.isEmpty() || !values.get(values.size() - 1).equals(dictionary.get(code))) {
                values.add(dictionary.get(code));
            }
            rankOfCode[code] = values.size() - 1;
        }
        this.ranks = new int[codes.length];
        this.rowsBelow = new int[values.size() + 1];
        for (int row = 0; row < codes.length; row++) {
            ranks[row] = rankOfCode[codes[row]];
            rowsBelow[ranks[row] + 1]++;
        }
        for (int rank = 1; rank < rowsBelow.length; rank++) {
            rowsBelow[rank] += rowsBelow[rank - 1];
        }
    }

    /** Each row's value goes through {@code conversion}, once for each distinct value. */
    public static RankedColumn of(List<KeyValue> column, UnaryOperator<KeyValue> conversion) {
        Map<KeyValue, Integer> known = new HashMap<>();
        List<KeyValue> dictionary = new ArrayList<>();
        int[] codes = new int[column.size()];
        for (int row = 0; row < codes.length; row++) {
            codes[row] = known.computeIfAbsent(column.get(row), value -> {
                dictionary.add(conversion.apply(value));
                return dictionary.size() - 1;
            });
        }
        return new RankedColumn(dictionary, codes);
    }

    public KeyValue value(int row) {
        return values.get(ranks[row]);
    }

    /** Equal for two rows if and only if their values are. */
    public int rank(int row) {
        return ranks[row];
    }

    public int distinctValues() {
        return values.size();
    }

    /** How many rows have a smaller value. */
    public int rowsBelow(KeyValue value) {
        int found = Collections.binarySearch(values, value);
        return rowsBelow[found >= 0 ? found : -found - 1];
    }

    /** The value at this place among the sorted rows. */
    public KeyValue quantile(int place) {
        int found = Arrays.binarySearch(rowsBelow, Math.max(0, Math.min(ranks.length - 1, place)));
        return values.get(found >= 0 ? found : -found - 2);
    }

    /** All rows, ordered by this column; rows that tie keep the order in which they are given. */
    public int[] sort(int[] rows) {
        int[] next = rowsBelow.clone();
        int[] sorted = new int[rows.length];
        for (int row : rows) {
            sorted[next[ranks[row]]++] = row;
        }
        return sorted;
    }
}
