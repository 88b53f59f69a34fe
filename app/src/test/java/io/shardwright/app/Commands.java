package io.shardwright.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.shardwright.app.command.Shardwright;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;

/** Runs the command line inside this process, and gives all that it printed. */
public final class Commands {
    private Commands() {}

    public static String succeeds(String... arguments) {
        return endsWith(0, arguments);
    }

    /** Its standard output alone, as JSON. */
    public static JsonNode json(String... arguments) throws IOException {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        assertThat(Shardwright.run(new PrintWriter(out), new PrintWriter(err), arguments))
                .as(err.toString())
                .isZero();
        return new ObjectMapper().readTree(out.toString());
    }

    public static String fails(String... arguments) {
        return endsWith(1, arguments);
    }

    private static String endsWith(int expected, String[] arguments) {
        StringWriter printed = new StringWriter();
        int status = Shardwright.run(new PrintWriter(printed), new PrintWriter(printed), arguments);
        assertThat(status).as(printed.toString()).isEqualTo(expected);
        return printed.toString();
    }
}
