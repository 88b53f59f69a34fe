package io.shardwright.app.command.common;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.shardwright.core.text.Json;
import picocli.CommandLine.Option;

/** A command whose result can also be had as JSON. */
public abstract class ReportingSubcommand extends Subcommand {
    @Option(names = "--json", description = "Print the result as JSON.")
    public boolean json;

    public final void printJson(Object report) throws JsonProcessingException {
        out().println(Json.MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(report));
    }

    /** Prints the report if JSON is asked for, and otherwise the text. */
    public final void print(Object report, String text) throws JsonProcessingException {
        if (json) {
            printJson(report);
        } else {
            out().println(text);
        }
    }
}
