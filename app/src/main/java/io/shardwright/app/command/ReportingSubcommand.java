package io.shardwright.app.command;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import picocli.CommandLine.Option;

/** A command whose result can also be had as JSON. */
abstract class ReportingSubcommand extends Subcommand {
    @Option(names = "--json", description = "Print the result as JSON.")
    boolean json;

    final void printJson(Object report) throws JsonProcessingException {
        out().println(new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(report));
    }
}
