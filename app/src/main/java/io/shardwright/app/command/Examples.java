package io.shardwright.app.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.io.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.Model.CommandSpec;

/** The examples that end each command's help. */
final class Examples {
    /** The program's own help shows the main job. */
    private static final Pattern MAIN_JOB = Pattern.compile("shardwright (demo|advise|rehearse|up|apply|status)\\b.*");

    private Examples() {}

    static List<String> all() {
        try {
            return Resources.readLines(Resources.getResource(Examples.class, "examples.txt"), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static String footer(CommandSpec command) {
        Stream<String> lines = command.subcommands().isEmpty()
                ? of(command)
                : command.subcommands().values().stream()
                        .flatMap(below -> of(below.getCommandSpec()).limit(1));
        return lines.filter(line ->
                        command.parent() != null || MAIN_JOB.matcher(line).matches())
                .collect(joining("\n  ", "\nExamples:\n  ", "\n"));
    }

    private static Stream<String> of(CommandSpec command) {
        return all().stream().filter(line -> (line + " ").startsWith(command.qualifiedName() + " "));
    }
}
