package io.shardwright.app.command.common;

import com.google.common.base.Strings;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Columns of text, of which the first few are aligned left and the rest, being numbers, right. */
public final class TextTable {
    private final int leftColumns;
    private final List<List<String>> rows = new ArrayList<>();

    public TextTable(int leftColumns) {
        this.leftColumns = leftColumns;
    }

    /** Every row has as many cells, in its two parts together. */
    public void add(List<String> left, List<String> right) {
        List<String> row = new ArrayList<>(left);
        row.addAll(right);
        rows.add(row);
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
}
