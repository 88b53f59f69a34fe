package io.shardwright.app.command;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.text.Resource;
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
        return Resource.text(Examples.class, "examples.txt").lines().toList();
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
