package io.shardwright.app.command.common;

import com.google.common.base.Ascii;
import io.shardwright.cluster.node.Progress;
import java.io.PrintWriter;
import java.util.Locale;

/** Shows progress on standard error: a bar that is redrawn on a terminal, and a line now and then in a log. */
public final class ProgressLine implements Progress, AutoCloseable {
    private static final int WIDTH = 16;
    private static final int LONGEST_STEP = 79;
    private static final long REDRAW_NANOS = 100_000_000L;
    private static final long LOG_NANOS = 2_000_000_000L;
    private static final String ERASE_LINE = "\r\033[K";

    private final PrintWriter err;
    private final boolean logsSteps;

    /** The launcher tells, as Java cannot ask about standard error. */
    private final boolean terminal = Boolean.getBoolean("shardwright.terminal");

    private String task = "";
    private long shownRows;
    private long shownAt;
    private boolean lineIsOpen;

    public ProgressLine(PrintWriter err) {
        this(err, true);
    }

    /** @param logsSteps whether steps that have no bar are written to a log too, and not only shown on a terminal */
    public ProgressLine(PrintWriter err, boolean logsSteps) {
        this.err = err;
        this.logsSteps = logsSteps;
    }

    @Override
    public void report(String current, long done, long total) {
        boolean sameTask = current.equals(task);
        boolean due = done >= total || System.nanoTime() - shownAt > (terminal ? REDRAW_NANOS : LOG_NANOS);
        if (sameTask && (!due || done == shownRows)) {
            return;
        }
        if (!sameTask && shownRows > 0) {
            close();
        }
        task = current;
        shownRows = done;
        shownAt = System.nanoTime();
        String line = total == 0 ? current : current + "  " + bar(done, total);
        if (terminal) {
            err.print(ERASE_LINE + Ascii.truncate(line, total == 0 ? LONGEST_STEP : line.length(), "..."));
            err.flush();
            lineIsOpen = true;
        } else if (logsSteps || (total > 0 && done >= total)) {
            err.println(line);
        }
    }

    private static String bar(long done, long total) {
        int filled = (int) Math.min(WIDTH, WIDTH * done / total);
        return String.format(
                Locale.ROOT,
                "[%s%s] %3d%%  %,d of %,d rows",
                "#".repeat(filled),
                "-".repeat(WIDTH - filled),
                Math.min(100, 100 * done / total),
                done,
                total);
    }

    /** A bar stays on the screen; a step's line makes way. */
    @Override
    public void close() {
        if (lineIsOpen) {
            err.print(shownRows > 0 ? System.lineSeparator() : ERASE_LINE);
            err.flush();
            lineIsOpen = false;
        }
    }
}
