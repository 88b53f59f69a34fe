package io.shardwright.app.command.common;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import picocli.CommandLine.Option;

/** A command whose result can also be had as JSON. */
public abstract class ReportingSubcommand extends Subcommand {
    @Option(names = "--json", description = "Print the result as JSON.")
    public boolean json;

    public final void printJson(Object report) throws JsonProcessingException {
        out().println(new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(report));
    }
}
