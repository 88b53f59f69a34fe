package io.shardwright.app.command.common;

import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** Columns of text, of which the first few are aligned left and the rest, being numbers, right. */
public final class TextTable {
    private final int leftColumns;
    private final List<List<String>> rows = new ArrayList<>();

    public TextTable(int leftColumns) {
        this.leftColumns = leftColumns;
    }

    /** Every row has as many cells. */
    public void add(String... cells) {
        rows.add(List.of(cells));
    }

    /** A row that ends in a list of cells, such as one for each node. */
    public void add(List<String> first, List<String> rest) {
        rows.add(Stream.concat(first.stream(), rest.stream()).toList());
    }

    @Override
    public String toString() {
        int[] widths = new int[rows.isEmpty() ? 0 : rows.get(0).size()];
        for (List<String> row : rows) {
            for (int column = 0; column < widths.length; column++) {
                widths[column] = Math.max(widths[column], row.get(column).length());
            }
        }
        StringJoiner text = new StringJoiner(System.lineSeparator());
        for (List<String> row : rows) {
            StringJoiner line = new StringJoiner("  ");
            for (int column = 0; column < widths.length; column++) {
                line.add(
                        column < leftColumns
                                ? Strings.padEnd(row.get(column), widths[column], ' ')
                                : Strings.padStart(row.get(column), widths[column], ' '));
            }
            text.add(line.toString().stripTrailing());
        }
        return text.toString();
    }

    /** Replaces control characters. Keys and roles are the clients' data, and must not steer the terminal. */
    public static String printable(String text) {
        return CharMatcher.javaIsoControl().replaceFrom(text, '?');
    }
}
