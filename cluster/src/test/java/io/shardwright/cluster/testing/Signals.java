package io.shardwright.cluster.testing;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.util.List;

/** The signals that Java cannot send by itself. */
public final class Signals {
    private Signals() {}

    /** A process that has ended meanwhile is no error. */
    public static void send(String signal, List<ProcessHandle> processes) throws IOException {
        String ids = processes.stream().map(process -> " " + process.pid()).collect(joining());
        new ProcessBuilder("sh", "-c", "kill -" + signal + ids).start().onExit().join();
    }
}
