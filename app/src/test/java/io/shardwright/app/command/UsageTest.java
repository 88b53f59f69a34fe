package io.shardwright.app.command;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class UsageTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 | --help                                  | verify
            0 | node add --help                         | --catalog
            0 | tenant export --help                    | tenant export acme acme.export
            0 | completion                              | complete -F _complete_shardwright
            2 | router --dir DIR --tls-key k            | need --tls-cert
            1 | router --dir DIR --tls-cert DIR/absent  | absent does not exist
            1 | up --dir DIR --tls-cert DIR/future/cluster.json | does not hold the certificate
            1 | rehearse DIR d.yaml --workload w.sql    | no postgresql:// URL
            1 | status --catalog zk://me@127.0.0.1:1    | SHARDWRIGHT_CATALOG_PASSWORD
            2 | statsu                                  | Did you mean
            2 | node                                    | Missing required subcommand
            2 | status                                  | either --dir DIR or --catalog URL
            2 | verify --dir DIR --catalog zk://h       | either --dir DIR or --catalog URL
            2 | up --dir DIR --nodes 0                  | from 1 to 64
            2 | up --dir DIR --port 70000               | from 0 to 65535
            2 | node add --catalog zk://h               | Give a URL
            2 | status postgresql://u:secret@h/d        | Unmatched argument
            1 | status --dir DIR                        | There is no cluster in
            1 | up --dir DIR                            | neither an empty folder nor a cluster's
            1 | status --dir DIR/future                 | format version 99
            1 | status --dir DIR/damaged                | is damaged
            1 | apply DIR/absent.yaml --dir DIR         | absent.yaml
            1 | status --catalog consul://127.0.0.1     | or an etcd URL
            1 | status --catalog h:2181                 | zk://HOST:2181/PATH
            1 | init --catalog zk://h --node x:secret@h | postgresql://USER
            """)
    void answersWithASentenceAndTheRightStatus(int status, String line, String expected, @TempDir Path directory)
            throws IOException {
        Files.writeString(
                Files.createDirectory(directory.resolve("future")).resolve("cluster.json"), "{\"version\": 99}");
        Files.writeString(
                Files.createDirectory(directory.resolve("damaged")).resolve("cluster.json"), "{\"pass\": secret");
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();

        int actual = Shardwright.run(
                new PrintWriter(out),
                new PrintWriter(err),
                line.replace("DIR", directory.toString()).split(" "));

        assertThat(actual).as(err.toString()).isEqualTo(status);
        assertThat((status == 0 ? out : err).toString()).contains(expected).doesNotContain("secret", "\tat ");
        assertThat((status == 0 ? err : out).toString()).isEmpty();
    }

    @Test
    void everyCommandHasAnExampleThatItAccepts() {
        Set<String> shown = new HashSet<>();
        for (String example : Examples.all()) {
            String[] words = Pattern.compile("'([^']*)'|(\\S+)")
                    .matcher(example.replaceFirst(" >.*", ""))
                    .results()
                    .skip(1)
                    .map(word -> word.group(1) != null ? word.group(1) : word.group(2))
                    .toArray(String[]::new);
            shown.add(
                    Iterables.getLast(Shardwright.commandLine().parseArgs(words).asCommandLineList())
                            .getCommandSpec()
                            .qualifiedName());
        }
        assertThat(shown)
                .containsExactlyInAnyOrderElementsOf(
                        leaves(Shardwright.commandLine()).toList());
    }

    private static Stream<String> leaves(CommandLine command) {
        return command.getSubcommands().isEmpty()
                ? Stream.of(command.getCommandSpec().qualifiedName())
                : command.getSubcommands().values().stream().flatMap(UsageTest::leaves);
    }

    @Test
    void aFaultIsASentenceAndItsTraceAFile() throws IOException {
        String text = Shardwright.explain(new IllegalStateException("at postgresql://u:secret@h/d"));
        Path trace = Path.of(text.replaceFirst("(?s).* with (.*)\\.$", "$1"));
        assertThat(text).doesNotContain("secret", "\tat ");
        assertThat(Files.readString(trace)).contains("\tat ").doesNotContain("secret");
        Files.delete(trace);
    }
}
