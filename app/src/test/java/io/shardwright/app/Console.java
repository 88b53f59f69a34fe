package io.shardwright.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.shardwright.app.command.Shardwright;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The command line of one local cluster, run in this process. Commands are split at spaces. */
public record Console(Path folder) {

    public String succeeds(String command) {
        return run(command, 0);
    }

    public String fails(String command) {
        return run(command, 1);
    }

    public JsonNode json(String command) throws IOException {
        return new ObjectMapper().readTree(succeeds(command + " --json"));
    }

    public String state(long plan) throws IOException {
        return json("plan show " + plan).path("state").asText();
    }

    public long rowsMoved(long plan) throws IOException {
        return json("plan show " + plan).path("rowsMoved").asLong();
    }

    /** @return standard output, or standard error if the status is not 0 */
    public String run(String command, int status) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        assertThat(run(command, out, err)).as("%s%n%s%s", command, out, err).isEqualTo(status);
        return (status == 0 ? out : err).toString();
    }

    public int status(String command) {
        return run(command, new StringWriter(), new StringWriter());
    }

    private int run(String command, StringWriter out, StringWriter err) {
        List<String> arguments = new ArrayList<>(List.of(command.split(" ")));
        arguments.addAll(List.of("--dir", folder.toString()));
        return Shardwright.run(new PrintWriter(out), new PrintWriter(err), arguments.toArray(String[]::new));
    }
}
