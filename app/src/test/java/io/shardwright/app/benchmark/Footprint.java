package io.shardwright.app.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Launcher;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What a router's process holds at one moment, on Linux. */
record Footprint(long liveHeapMegabytes, long residentMegabytes, long threads, long openFiles, long nodeConnections) {
    static Footprint of(ProcessHandle router, TestCluster nodes, Launcher launcher) throws Exception {
        Path process = Path.of("/proc", String.valueOf(router.pid()));
        String status = Files.readString(process.resolve("status"));
        String backends = "SELECT count(*) FROM pg_stat_activity WHERE usename = '%s'"
                .formatted(nodes.user(0).address().user());
        try (Stream<Path> files = Files.list(process.resolve("fd"))) {
            return new Footprint(
                    liveHeapMegabytes(router, launcher),
                    number(status, "VmRSS:\\s+(\\d+)") >> 10,
                    number(status, "Threads:\\s+(\\d+)"),
                    files.count(),
                    Long.parseLong(Jdbc.rows(nodes.superuser(0), backends).get(0)));
        }
    }

    static long liveHeapMegabytes(ProcessHandle router, Launcher launcher) throws Exception {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        String classes =
                launcher.program(jcmd, router.pid(), "GC.class_histogram").succeeds();
        return number(classes, "Total +\\d+ +(\\d+)") >> 20;
    }

    private static long number(String text, String pattern) {
        Matcher found = Pattern.compile(pattern).matcher(text);
        assertThat(found.find()).as(pattern).isTrue();
        return Long.parseLong(found.group(1));
    }
}
