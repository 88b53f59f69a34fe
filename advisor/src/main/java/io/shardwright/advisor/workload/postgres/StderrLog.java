package io.shardwright.advisor.workload.postgres;

import io.shardwright.advisor.file.InputFile;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads PostgreSQL's plain log without knowing its {@code log_line_prefix}: the prefix is whatever precedes the first
 * severity. A message goes on in lines that start with a tab, or that syslog numbers as its later parts.
 */
public final class StderrLog {
    private static final Pattern SEVERITY = Pattern.compile(
            "(LOG|DETAIL|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG\\d?|HINT|CONTEXT|STATEMENT|QUERY|LOCATION): {1,2}(?:[0-9A-Z]{5}: )?");
    private static final Pattern LOG_LINE = Pattern.compile("LOG:(?:  | (?:statement|duration|execute))");
    private static final Pattern SYSLOG_PART = Pattern.compile("\\[\\d+\\]: \\[\\d+-(?!1\\])\\d+\\] ");

    /** How prefixes name a session, surest first: %p in brackets or by name, %c, %r, and a bare %p. */
    private static final List<Pattern> SESSIONS = List.of(
            Pattern.compile("\\[(\\d+)(?:-\\d+)?\\]"),
            Pattern.compile("(?i)\\b(?:pid|process|session)\\w* ?[=:] ?([\\w.]+)"),
            Pattern.compile("([0-9a-f]{8}\\.[0-9a-f]{1,6})\\b"),
            Pattern.compile("([\\w.]+\\(\\d+\\))"),
            Pattern.compile("(?:^|[\\s|,<(])(\\d{3,7})(?:$|[\\s|,>)])"));

    private static final int LONGEST_MESSAGE = 1 << 24;

    private final PostgresLog log;
    private final StringBuilder message = new StringBuilder();
    private final StringBuilder detail = new StringBuilder();
    private @Nullable StringBuilder growing;
    private @Nullable String session;

    private StderrLog(PostgresLog log) {
        this.log = log;
    }

    public static boolean fits(String head) {
        return head.lines()
                .anyMatch(line -> !line.stripLeading().startsWith("--")
                        && LOG_LINE.matcher(line).find());
    }

    public static void read(InputFile file, PostgresLog log) throws IOException {
        StderrLog reader = new StderrLog(log);
        try (BufferedReader text = file.text()) {
            for (String line = text.readLine(); line != null; line = text.readLine()) {
                reader.add(line);
            }
        }
        reader.flush();
        log.finish();
    }

    private void add(String line) {
        Matcher severity = SEVERITY.matcher(line);
        if (line.startsWith("\t") || !severity.find()) {
            Matcher part = SYSLOG_PART.matcher(line);
            if (line.startsWith("\t") || line.startsWith(" ")) {
                append("\n" + line.substring(1));
            } else if (part.find()) {
                append(line.substring(part.end()).replace("#011", "\n"));
            } else if (!line.isEmpty()) {
                growing = null;
            }
            return;
        }
        if (severity.group(1).equals("DETAIL")) {
            growing = message.isEmpty() ? null : detail;
        } else {
            flush();
            growing = severity.group(1).equals("LOG") ? message : null;
            session = session(line.substring(0, severity.start()));
        }
        append(line.substring(severity.end()));
    }

    private void append(String text) {
        if (growing != null && growing.length() < LONGEST_MESSAGE) {
            growing.append(text);
        }
    }

    private static @Nullable String session(String prefix) {
        for (Pattern pattern : SESSIONS) {
            Matcher found = pattern.matcher(prefix);
            if (found.find()) {
                return found.group(1);
            }
        }
        return null;
    }

    private void flush() {
        if (!message.isEmpty()) {
            log.add(session, message.toString(), detail.toString());
        }
        message.setLength(0);
        detail.setLength(0);
    }
}
