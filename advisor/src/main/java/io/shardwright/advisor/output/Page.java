package io.shardwright.advisor.output;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import java.util.List;

/** Plain text for a terminal: wrapped paragraphs and aligned tables. Control characters in users' text become spaces. */
final class Page {
    private static final int WIDTH = 110;

    private final StringBuilder text = new StringBuilder();

    void line(String line) {
        text.append(line.replaceAll("\\p{Cc}", " ").stripTrailing()).append('\n');
    }

    void heading(String heading) {
        text.append('\n');
        paragraph("", heading);
    }

    /** Lines after the first are indented as far as the prefix reaches. */
    void paragraph(String prefix, String words) {
        StringBuilder line = new StringBuilder(prefix);
        for (String word : Splitter.on(' ').omitEmptyStrings().split(words)) {
            if (line.length() > prefix.length() && line.length() + word.length() > WIDTH) {
                line(line.toString());
                line = new StringBuilder(" ".repeat(prefix.length()));
            }
            line.append(word).append(' ');
        }
        line(line.toString());
    }

    /** @param alignment for each column, l or r */
    void table(String alignment, List<List<String>> rows) {
        int[] widths = new int[alignment.length()];
        for (List<String> row : rows) {
            for (int column = 0; column < widths.length; column++) {
                widths[column] = Math.max(widths[column], row.get(column).length());
            }
        }
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                line.append("  ")
                        .append(
                                alignment.charAt(column) == 'l'
                                        ? Strings.padEnd(row.get(column), widths[column], ' ')
                                        : Strings.padStart(row.get(column), widths[column], ' '));
            }
            line(line.toString());
        }
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
