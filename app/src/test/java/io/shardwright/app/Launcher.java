package io.shardwright.app;

import io.shardwright.cluster.testing.Programs;
import java.io.IOException;
import java.nio.file.Path;

/** Also runs {@code ./shardwright}. */
public final class Launcher extends Programs {
    private static final Path SCRIPT = Path.of("..", "shardwright").toAbsolutePath();

    public Launcher(Path directory) {
        super(directory);
    }

    public Run shardwright(Object... arguments) throws IOException {
        return program(SCRIPT.toString(), arguments);
    }
}
