package io.shardwright.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.MoreCollectors;
import com.google.common.io.MoreFiles;
import io.shardwright.cluster.testing.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the commands of the README and the walk-through from the archive that "mvn package" has made, and not as root. */
class ManualSuite {
    private static final Pattern BLOCK = Pattern.compile("(?s)```sh\n(.*?)```");
    private static final List<String> AS_NOBODY =
            List.of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups");

    @TempDir
    Path home;

    @Test
    void theReadme() throws Exception {
        assertThat(follow("README.md")).contains("OK: every row", "Applied:", "Customer 7");
    }

    @Test
    void theWalkThrough() throws Exception {
        assertThat(follow("docs/guides/choosing-a-key.md"))
                .contains(
                        "{customer_id: hashed}",
                        "Prediction and observation agree",
                        "No statement was refused",
                        "OK: every row");
        assertThat(home.resolve("shardwright/report.html")).isNotEmptyFile();
    }

    /** Does as a reader would: leaves "up" running, and pastes its URL. It gives all that was printed. */
    private String follow(String page) throws Exception {
        Path archive = MoreFiles.listFiles(Path.of("target")).stream()
                .filter(file -> file.toString().endsWith(".tar.gz"))
                .collect(MoreCollectors.onlyElement());
        Path unpacked = Files.createDirectory(home.resolve("shardwright"));
        try (Launcher user = new Launcher(unpacked)) {
            user.program("tar", "--strip-components=1", "-xf", archive.toAbsolutePath())
                    .succeeds();
            Files.createSymbolicLink(unpacked.resolve("shardwright"), Path.of("bin/shardwright"));
            if (isRoot()) {
                user.program("chown", "-R", "65534:65534", home).succeeds();
            }
            user.environment()
                    .putAll(Map.of(
                            "HOME",
                            home.toString(),
                            "XDG_CACHE_HOME",
                            "",
                            "PATH",
                            unpacked.resolve("bin") + ":" + System.getenv("PATH")));
            StringBuilder printed = new StringBuilder();
            for (MatchResult block : BLOCK.matcher(Files.readString(Path.of("..", page)))
                    .results()
                    .toList()) {
                for (String line : block.group(1).replace("\\\n", "").lines().toList()) {
                    if (line.matches("(\\./)?shardwright up .*")) {
                        user.environment()
                                .put("ROUTER", shell(user, "exec " + line).url());
                    } else if (!line.matches("(mvn |export ROUTER=).*|")) {
                        printed.append(shell(user, line).succeeds());
                    }
                }
            }
            return printed.toString();
        }
    }

    private static Programs.Run shell(Launcher user, String line) throws IOException {
        List<String> words = new ArrayList<>(isRoot() ? AS_NOBODY : List.of());
        words.addAll(List.of("sh", "-c", line));
        return user.program(words.get(0), words.stream().skip(1).toArray());
    }

    private static boolean isRoot() {
        return System.getProperty("user.name").equals("root");
    }
}
