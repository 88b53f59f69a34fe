package io.shardwright.advisor.file;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/**
 * Where a delimited file's table begins, and what separates its cells.
 *
 * @param linesBefore the lines above the header: a title, a {@code sep=} line, empty rows
 * @param header its cells, stripped of spaces; some may be empty
 */
public record CsvLayout(char separator, int linesBefore, List<String> header) {
    private static final List<Character> SEPARATORS = List.of(',', ';', '\t', '|');
    private static final int ROWS_TO_JUDGE = 200;

    private record Row(int linesBefore, List<String> cells) {
        long filled() {
            return cells.stream().filter(cell -> !cell.isEmpty()).count();
        }
    }

    private record Guess(CsvLayout layout, int agreeingRows) {}

    /** Takes the separator that cuts the most rows into one number of cells. Empty if the text has no row. */
    public static Optional<CsvLayout> of(String head) {
        return SEPARATORS.stream()
                .flatMap(separator -> guess(head, separator).stream())
                .max(Comparator.<Guess, Boolean>comparing(
                                guess -> guess.layout().header().size() > 1)
                        .thenComparingInt(Guess::agreeingRows)
                        .thenComparingInt(guess -> guess.layout().header().size()))
                .map(Guess::layout);
    }

    /** How to parse the file. Empty lines are records, so that lines can be counted. */
    public static CSVFormat format(char separator) {
        return CSVFormat.RFC4180
                .builder()
                .setDelimiter(separator)
                .setTrailingData(true)
                .setLenientEof(true)
                .setIgnoreSurroundingSpaces(true)
                .get();
    }

    /** The header is the first row of the usual width that is mostly filled, as a title padded with separators is not. */
    private static Optional<Guess> guess(String head, char separator) {
        List<Row> rows = rows(head, separator);
        Multiset<Integer> widths = HashMultiset.create();
        rows.forEach(row -> widths.add(row.cells().size()));
        int width = widths.elementSet().stream()
                .max(Comparator.<Integer>comparingInt(widths::count).thenComparing(Comparator.naturalOrder()))
                .orElse(0);
        long fullest = rows.stream().mapToLong(Row::filled).max().orElse(0);
        return rows.stream()
                .filter(row -> row.filled() > Math.min(fullest, width) * 2 / 3)
                .findFirst()
                .map(row -> new Guess(
                        new CsvLayout(separator, row.linesBefore(), row.cells()),
                        widths.count(row.cells().size())));
    }

    private static List<Row> rows(String head, char separator) {
        List<Row> rows = new ArrayList<>();
        try (CSVParser parser = format(separator).parse(new StringReader(head))) {
            int line = 0;
            for (CSVRecord record : parser) {
                Row row = new Row(line, record.stream().map(String::strip).toList());
                line = (int) parser.getCurrentLineNumber();
                if (row.filled() > 0 && !row.cells().get(0).startsWith("sep=")) {
                    rows.add(row);
                }
                if (rows.size() == ROWS_TO_JUDGE) {
                    break;
                }
            }
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return rows;
    }
}
