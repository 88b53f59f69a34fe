package io.shardwright.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ObjectArrays;
import io.shardwright.app.command.Shardwright;
import io.shardwright.core.text.Json;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Runs the command line in this process. A command is split at spaces; the arguments after it are taken whole. */
public final class Console {
    /** For the commands that need no cluster, or name it themselves. */
    public static final Console PLAIN = new Console(List.of());

    private final List<String> options;

    public record Result(int status, String out, String err) {}

    /** Each command is for the local cluster in this folder. */
    public Console(Path folder) {
        this(List.of("--dir", folder.toString()));
    }

    private Console(List<String> options) {
        this.options = options;
    }

    /** Gives its standard output. */
    public String succeeds(String command, Object... arguments) {
        return endsWith(0, command, arguments).out();
    }

    /** Gives its standard error. */
    public String fails(String command, Object... arguments) {
        return endsWith(1, command, arguments).err();
    }

    public JsonNode json(String command, Object... arguments) {
        return Json.tree(succeeds(command, ObjectArrays.concat(arguments, "--json")));
    }

    /** Gives all that it printed, on either stream. */
    public String prints(int status, String command, Object... arguments) {
        Result result = endsWith(status, command, arguments);
        return result.out() + result.err();
    }

    public Result endsWith(int status, String command, Object... arguments) {
        Result result = run(command, arguments);
        assertThat(result.status())
                .as("%s%n%s%s", command, result.out(), result.err())
                .isEqualTo(status);
        return result;
    }

    public Result run(String command, Object... arguments) {
        List<String> words = new ArrayList<>(List.of(command.split(" ")));
        Stream.of(arguments).map(String::valueOf).forEach(words::add);
        words.addAll(options);
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Shardwright.run(new PrintWriter(out), new PrintWriter(err), words.toArray(String[]::new));
        return new Result(status, out.toString(), err.toString());
    }

    public String state(long plan) {
        return json("plan show " + plan).path("state").asText();
    }

    public long rowsMoved(long plan) {
        return json("plan show " + plan).path("rowsMoved").asLong();
    }
}
