package io.shardwright.advisor.workload.postgres;

import io.shardwright.advisor.file.CsvLayout;
import io.shardwright.advisor.file.InputFile;
import java.io.IOException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** Reads PostgreSQL's csvlog, whose columns have kept their places through every release. */
public final class CsvLog {
    private static final int SESSION = 5;
    private static final int SEVERITY = 11;
    private static final int MESSAGE = 13;
    private static final int DETAIL = 14;

    /** A transaction's number, a severity and a SQLSTATE, which a spreadsheet may have made 0. */
    private static final Pattern CELLS = Pattern.compile("\\d\"?([,;\\t|]) ?\"?LOG\"?\\1 ?\"?0+\"?\\1");

    private CsvLog() {}

    /** Empty if the text is not the start of a csvlog. */
    public static Optional<Character> separator(String head) {
        Matcher cells = CELLS.matcher(head);
        return cells.find() ? Optional.of(cells.group(1).charAt(0)) : Optional.empty();
    }

    public static void read(InputFile file, char separator, PostgresLog log) throws IOException {
        try (CSVParser rows = CsvLayout.format(separator).parse(file.text())) {
            for (CSVRecord row : rows) {
                if (row.size() > DETAIL && row.get(SEVERITY).equals("LOG")) {
                    log.add(row.get(SESSION), row.get(MESSAGE), row.get(DETAIL));
                } else if (row.size() <= DETAIL && row.stream().anyMatch(cell -> !cell.isBlank())) {
                    log.malformed("line " + rows.getCurrentLineNumber() + " has too few cells");
                }
            }
        }
        log.finish();
    }
}
